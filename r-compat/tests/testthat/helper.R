# Where CI is set, a missing Python must fail the tests and not skip them.
needs_python <- function() if (!nzchar(Sys.getenv("CI"))) skip_if_not(aits_available())

shapes <- function(result) lapply(result, function(x) if (is.null(dim(x))) length(x) else dim(x))

in_new_r <- function(code, ...) {
  script <- tempfile(fileext = ".R")
  writeLines(code, script)
  settings <- c(..., paste0("R_LIBS=", paste(.libPaths(), collapse = .Platform$path.sep)), "R_TESTS=")
  rscript <- file.path(R.home("bin"), "Rscript")
  suppressWarnings(system2(rscript, script, stdout = TRUE, stderr = TRUE, env = settings))
}
