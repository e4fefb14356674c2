library(testthat)
library(AITS)

test_check("AITS")
