# Building a ggplot takes ten times as long as a test, so each is built once and given new data.

.data <- NULL # ggplot2 supplies it inside aes()

with_data <- function(key, build, data) {
  if (is.null(session[[key]])) {
    session[[key]] <- build() + ggplot2::theme_bw() +
      ggplot2::theme(panel.grid = ggplot2::element_blank())
  }
  plot <- session[[key]]
  plot$data <- data
  plot
}

fold_plot <- function(cycles) with_data("fold plot", empty_fold_plot, cycles)

empty_fold_plot <- function() {
  bars <- ggplot2::aes(ymin = .data$m - .data$merr, ymax = .data$m + .data$merr)
  ggplot2::ggplot(mapping = ggplot2::aes(.data$fold, .data$m)) +
    ggplot2::geom_linerange(bars, colour = "#d1495b") +
    ggplot2::geom_point(size = 1) +
    ggplot2::scale_y_reverse() +
    ggplot2::labs(x = "phase", y = "magnitude")
}

with_null_plot <- function(result, xlim) {
  if (is.null(result$out)) {
    return(result)
  }
  estimates <- structure(list2DF(list(phi2 = result$out)), z0 = result$z0)
  build <- function() empty_null_plot(xlim)
  result$out <- with_data(paste("null plot", toString(xlim)), build, estimates)
  result$phi <- list2DF(list(phi = result$phi)) # as the original has it when it plots
  result
}

empty_null_plot <- function(xlim) {
  observed <- function(estimates) data.frame(phi2 = exp(attr(estimates, "z0")))
  # The default limits would often leave the panel empty, so they widen to hold everything.
  view <- list(ggplot2::expand_limits(x = xlim), ggplot2::coord_cartesian(if (any(xlim != c(-1, 0))) xlim))
  ggplot2::ggplot(mapping = ggplot2::aes(log(.data$phi2))) +
    ggplot2::geom_density(n = 2048) +
    ggplot2::geom_point(data = observed, y = 0, shape = 17, size = 3, colour = "#d1495b") +
    view +
    ggplot2::labs(x = expression(ln ~ phi), y = "density")
}
