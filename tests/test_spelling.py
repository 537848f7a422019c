from efbench.spelling import called_from, option


def test_a_hint_shows_a_cells_control_codes_as_text():
    with called_from("command"):
        assert option("missing", ["\x1b[2J", "not done"]) == r"--missing '\x1b[2J' --missing 'not done'"
