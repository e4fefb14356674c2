# Many series at once, through the native models.

aits_fit <- function(data, model = "iar", ..., columns = NULL, keep = NULL) {
  if (!is.data.frame(data)) {
    stop("data must be a data frame with a row per point", call. = FALSE)
  }
  keep <- unique(as.character(keep))
  for (name in setdiff(keep, names(data))) {
    stop("there is no column '", name, "' to keep", call. = FALSE)
  }
  naming <- list(names = as.list(names(data)), chosen = as.list(columns))
  roles <- ask_python("columns", naming)
  sent <- lapply(data[unlist(ask_python("needed", naming))], as_numbers)
  # Ids stay in R, so they come back with their type and every digit. They are numbered in
  # order, because ids that are joined go under the smallest.
  ids <- if (!is.null(roles$id)) sort(unique(data[[roles$id]]))
  if (!is.null(roles$id)) {
    sent[[roles$id]] <- as_numbers(match(data[[roles$id]], ids))
  }
  if (!is.null(roles$band)) {
    bands <- as.character(data[[roles$band]])
    sent[[roles$band]] <- as.list(replace(bands, is.na(bands), ""))
  }
  # So do the kept columns. Python gets the numbers of their filled rows, and picks one for each fit.
  stand_ins <- sprintf("row %d", seq_along(keep))
  sent[stand_ins] <- lapply(keep, function(name) {
    as_numbers(replace(seq_len(nrow(data)), is.na(data[[name]]), NA))
  })
  options <- c(list(model = model), lapply(list(...), in_days))
  if (!all(nzchar(names(options)))) {
    stop("options after model must be named, such as jitter = FALSE", call. = FALSE)
  }
  request <- list(data = sent, columns = naming$chosen, keep = as.list(stand_ins), options = options)
  reply <- ask_python("fit", request)
  table <- list2DF(lapply(reply$table, function(column) c(unlist(column), logical())))
  table$id <- if (is.null(ids)) NULL else ids[table$id]
  table[stand_ins] <- Map(function(name, rows) data[[name]][rows], keep, table[stand_ins])
  renamed <- paste0(keep, ifelse(keep %in% names(table), "_input", ""))
  names(table)[match(stand_ins, names(table))] <- renamed
  structure(table, time_system = reply$time_system)
}

as_numbers <- function(column) {
  if (is.factor(column) || is.character(column)) {
    return(as.list(as.character(column)))
  }
  array(as.double(in_days(column)))
}
