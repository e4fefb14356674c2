# Finding Python, and one call to it.

PROTOCOL <- 2L
session <- new.env()

HOW_TO_INSTALL <- paste(
  "AITS needs Python 3.11 or later with the package aits-jax. In a clone of aits-jax, run",
  "    python3 -m venv .venv && .venv/bin/pip install .",
  "then start R afresh and, before any call to AITS, name that Python:",
  "    Sys.setenv(RETICULATE_PYTHON = \"/path/to/aits-jax/.venv/bin/python\")",
  sep = "\n"
)

entry_point <- function() {
  if (is.null(session$call)) {
    # Left to itself reticulate would download a new Python, which cannot have the package.
    if (is.na(Sys.getenv("RETICULATE_USE_MANAGED_VENV", NA))) {
      Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no")
      on.exit(Sys.unsetenv("RETICULATE_USE_MANAGED_VENV"))
    }
    module <- tryCatch(
      reticulate::import("aits_jax.compat.reticulate"),
      error = function(cause) {
        stop(HOW_TO_INSTALL, "\nThe cause: ", conditionMessage(cause), call. = FALSE)
      }
    )
    if (!identical(module$PROTOCOL, PROTOCOL)) {
      stop("AITS and aits-jax are of different versions: install both from one clone", call. = FALSE)
    }
    session$call <- module$call
    session$process <- Sys.getpid()
  }
  if (session$process != Sys.getpid()) {
    stop(
      "AITS cannot run in a process forked after its first call, as by mclapply, because JAX ",
      "would hang. Use aits_fit, lapply or parallel::makeCluster",
      call. = FALSE
    )
  }
  session$call
}

aits_available <- function() {
  !inherits(try(entry_point(), silent = TRUE), "try-error")
}

# Calls the Python function of this name with the caller's own arguments.
delegate <- function(name, random = FALSE) {
  frame <- parent.frame()
  formal <- stats::setNames(nm = names(formals(sys.function(sys.parent()))))
  # In the order of the signature, since an argument may draw random numbers.
  arguments <- lapply(formal, function(key) portable(get(key, frame), key))
  ask_python(name, arguments, random)
}

ask_python <- function(name, arguments, random = FALSE) {
  call <- entry_point()
  reply <- call(name, arguments, if (random) generator_state())
  if (!is.null(reply$error)) {
    stop(reply$error, call. = FALSE)
  }
  cat(reply$printed)
  if (random && is_default_generator()) {
    state <- c(globalenv()$.Random.seed[1], readBin(reply$seed, "integer", 625L))
    assign(".Random.seed", state, envir = globalenv())
  }
  value <- reply$value
  for (field in names(reply$attributes)) {
    attributes(value[[field]]) <- reply$attributes[[field]]
  }
  value
}

# As doubles, because only their NA survives the trip; as arrays, because those are not copied.
portable <- function(value, name) {
  value <- in_days(value)
  if (is.data.frame(value)) {
    columns <- lapply(value[seq_len(min(3, length(value)))], portable, name)
    if (name == "file") stats::setNames(columns, seq_along(columns)) else single(columns, name)
  } else if (is.factor(value)) {
    as.character(value)
  } else if (is.numeric(value) || (is.logical(value) && anyNA(value))) {
    numbers <- as.double(value)
    if (length(value) == 1) numbers else array(numbers, if (is.matrix(value)) dim(value) else length(value))
  } else {
    value
  }
}

SECONDS_IN <- c(secs = 1, mins = 60, hours = 3600, days = 86400, weeks = 604800)

# Durations as days, and dates as days since 1970. Anything else is unchanged.
in_days <- function(value) {
  days <- if (inherits(value, "difftime")) {
    # Not as.double(value, units = "days"), which hms's times answer in seconds.
    as.double(unclass(value)) / (86400 / SECONDS_IN[[attr(value, "units")]])
  } else if (inherits(value, c("POSIXt", "Duration", "Period"))) { # the last two are lubridate's
    as.double(value) / 86400
  } else if (inherits(value, "Date")) {
    as.double(value)
  }
  if (is.null(days)) value else days
}

single <- function(columns, name) {
  if (length(columns) != 1) {
    stop(name, " must be a vector, not a data frame of several columns", call. = FALSE)
  }
  columns[[1]]
}

is_default_generator <- function() {
  globalenv()$.Random.seed[1] %% 10000L == 403L # Mersenne-Twister, with normals by inversion
}

# Python goes on with R's own stream. Any other generator can only seed it.
generator_state <- function() {
  if (is.null(globalenv()$.Random.seed)) {
    stats::runif(1)
  }
  words <- if (is_default_generator()) {
    globalenv()$.Random.seed[-1]
  } else {
    c(624L, as.integer(stats::runif(624, 1 - 2^31, 2^31 - 1)))
  }
  writeBin(words, raw())
}
