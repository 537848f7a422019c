# One line for benchmarks/trials.py: trials per CPU second, power and mean duration. The argument is how many to run.
suppressMessages(library(rpact))
design <- getDesignGroupSequential(informationRates = c(0.5, 0.75, 1), typeOfDesign = "asOF")
simulate <- function(trials) {
  getSimulationSurvival(
    design, median2 = 12, hazardRatio = 0.75, directionUpper = FALSE, maxNumberOfSubjects = 600,
    accrualTime = c(0, 3, 6), accrualIntensity = c(10, 20, 30), plannedEvents = c(200, 300, 400),
    dropoutRate1 = 0.05, dropoutRate2 = 0.05, dropoutTime = 12, maxNumberOfIterations = trials, seed = 1
  )
}
invisible(simulate(10))
trials <- as.integer(commandArgs(trailingOnly = TRUE))
seconds <- system.time(found <- simulate(trials))
cat(trials / (seconds[["user.self"]] + seconds[["sys.self"]]), found$overallReject, found$studyDuration, "\n")
