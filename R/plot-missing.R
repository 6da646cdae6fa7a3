#' @rdname plots
#' @export
plot.lacuna_summary <- function(x, most = 40, ...) {
  check_unused(...)
  shown <- utils::head(order(-x$share), check_whole(most, 1))
  data <- new_table(
    column = as_labels(x$column[shown], unique(rev(x$column[shown]))),
    share = x$share[shown]
  )
  caption <- showing(length(shown), nrow(x), "columns, those with the most gaps")
  new_plot(
    data,
    ggplot2::aes(.data$share, .data$column),
    x = "Missing",
    y = NULL,
    caption = caption
  ) +
    ggplot2::geom_col(fill = inks[["red"]], width = 0.7) +
    ggplot2::scale_x_continuous(labels = percent_labels)
}

#' @export
plot.lacuna_row_summary <- function(x, ...) {
  check_unused(...)
  counts <- tabulate(x$missing + 1L)
  data <- new_table(gaps = seq_along(counts) - 1, rows = counts)
  new_plot(data, ggplot2::aes(.data$gaps, .data$rows), x = "Gaps in the row", y = "Rows") +
    ggplot2::geom_col(fill = inks[["red"]], width = 0.7) +
    ggplot2::scale_x_continuous(breaks = whole_breaks) +
    ggplot2::scale_y_continuous(labels = count_of)
}

#' @rdname plots
#' @export
plot.lacuna_patterns <- function(x, type = "patterns", most = 30, ...) {
  check_unused(...)
  columns <- utils::tail(order(-diag(x$coverage)), 45)
  names <- as_labels(make.unique(colnames(x$missing)[columns], " "))
  caption <- showing(length(columns), ncol(x$missing), "columns, those with the most gaps")
  if (check_choice(type, c("patterns", "coverage")) == "coverage") {
    return(coverage_plot(x$coverage[columns, columns], names, caption))
  }
  shown <- seq_len(min(check_whole(most, 1), nrow(x$patterns)))
  data <- new_table(
    column = rep(names, each = length(shown)),
    pattern = factor(rep(shown, length(names)), rev(shown)),
    cell = factor(x$missing[shown, columns], c(FALSE, TRUE), c("observed", "missing"))
  )
  caption <- paste(c(showing(length(shown), nrow(x$patterns), "patterns"), caption), collapse = " ")
  mapping <- ggplot2::aes(.data$column, .data$pattern, fill = .data$cell)
  new_plot(data, mapping, x = NULL, y = "Rows with the pattern", fill = NULL, caption = caption) +
    ggplot2::geom_tile(colour = "white") +
    ggplot2::scale_fill_manual(values = c(observed = inks[["pale"]], missing = inks[["red"]])) +
    ggplot2::scale_y_discrete(labels = count_of(rev(x$patterns$rows[shown]))) +
    named_axes(max(length(names), length(shown)))
}

coverage_plot <- function(coverage, names, caption) {
  data <- new_table(
    a = rep(names, length(names)),
    b = rep(names, each = length(names)),
    share = c(coverage)
  )
  mapping <- ggplot2::aes(.data$a, .data$b, fill = .data$share)
  new_plot(data, mapping, x = NULL, y = NULL, fill = "Rows with both", caption = caption) +
    ggplot2::geom_tile(colour = "white") +
    ggplot2::scale_fill_viridis_c(labels = percent_labels, breaks = few_breaks) +
    ggplot2::scale_y_discrete(limits = rev) +
    named_axes(length(names))
}

#' @rdname plots
#' @export
plot.lacuna_predictors <- function(x, most = 25, ...) {
  check_unused(...)
  strongest <- x[order(-pmax(abs(x$values), abs(x$missingness))), ]
  top <- lapply(strongest[c("column", "predictor")], function(x) {
    utils::head(unique(x), check_whole(most, 1))
  })
  shown <- x[x$column %in% top$column & x$predictor %in% top$predictor, ]
  data <- new_table(
    column = as_labels(rep(shown$column, 2), rev(top$column)),
    predictor = as_labels(rep(shown$predictor, 2), top$predictor),
    panel = as_labels(rep(c("Values", "Being missing"), each = nrow(shown))),
    r = c(shown$values, shown$missingness)
  )
  caption <- showing(nrow(shown), nrow(x), "pairs, among the columns with the strongest")
  mapping <- ggplot2::aes(.data$predictor, .data$column, fill = .data$r)
  new_plot(data, mapping, x = "Predictor", y = NULL, fill = "Correlation", caption = caption) +
    ggplot2::geom_tile(colour = "white") +
    ggplot2::scale_fill_gradient2(
      low = inks[["blue"]],
      mid = "grey95",
      high = inks[["red"]],
      limits = c(-1, 1) * max(abs(data$r), 0.1),
      breaks = few_breaks
    ) +
    panels("fixed") +
    named_axes(1.6 * max(lengths(top)))
}

#' @export
plot.lacuna_little <- function(x, ...) {
  check_unused(...)
  ends <- stats::qchisq(c(0.001, 0.999), x$parameter)
  data <- new_table(statistic = seq(ends[1], ends[2], length.out = 200))
  data$density <- stats::dchisq(data$statistic, x$parameter)
  caption <- sprintf(
    "The line is the observed statistic; p-value %s.",
    p_words(x$p.value)
  )
  mapping <- ggplot2::aes(.data$statistic, .data$density)
  new_plot(
    data,
    mapping,
    x = "Chi-squared, if missing completely at random",
    y = "Density",
    caption = caption
  ) +
    ggplot2::geom_area(fill = inks[["pale"]], colour = inks[["blue"]]) +
    ggplot2::geom_vline(xintercept = x$statistic, colour = inks[["red"]])
}
