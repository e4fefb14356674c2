# Many series at once, through the native models.

aits_fit <- function(data, model = "iar", ..., columns = NULL) {
  if (!is.data.frame(data)) {
    stop("data must be a data frame with a row per point", call. = FALSE)
  }
  naming <- list(names = as.list(names(data)), chosen = as.list(columns))
  roles <- ask_python("columns", naming)
  sent <- lapply(data[unlist(ask_python("needed", naming))], as_numbers)
  # Ids stay in R, so they come back with their type and every digit.
  ids <- if (!is.null(roles$id)) unique(data[[roles$id]])
  if (!is.null(roles$id)) {
    sent[[roles$id]] <- as_numbers(replace(match(data[[roles$id]], ids), is.na(data[[roles$id]]), NA))
  }
  if (!is.null(roles$band)) {
    bands <- as.character(data[[roles$band]])
    sent[[roles$band]] <- as.list(replace(bands, is.na(bands), ""))
  }
  options <- c(list(model = model), lapply(list(...), in_days))
  if (!all(nzchar(names(options)))) {
    stop("options after model must be named, such as jitter = FALSE", call. = FALSE)
  }
  request <- list(data = sent, columns = naming$chosen, options = options)
  table <- list2DF(lapply(ask_python("fit", request), function(column) c(unlist(column), logical())))
  table$id <- if (is.null(ids)) NULL else ids[table$id]
  table
}

as_numbers <- function(column) {
  if (is.factor(column) || is.character(column)) {
    return(as.list(as.character(column)))
  }
  array(as.double(in_days(column)))
}
