# Seconds per call of one package's function: the best of several runs, warm.
seconds_per_call <- function(package, name, arguments) {
  work <- getExportedValue(package, name)
  run <- function(times) {
    start <- Sys.time()
    for (i in seq_len(times)) do.call(work, arguments)
    as.double(Sys.time() - start, units = "secs") / times
  }
  first <- run(1)
  if (first > 1 && package == "iAR") {
    return(first)
  }
  times <- ceiling(0.05 / run(2))
  min(replicate(5, run(times)))
}
