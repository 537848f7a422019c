"""The report and the plots of a fit."""
