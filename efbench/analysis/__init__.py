"""One data set, from its two arms to a result: `compare`, `fit` and `screen`."""
