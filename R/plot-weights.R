#' @rdname plots
#' @export
plot.lacuna_weights <- function(x, type = "weights", most = 30, ...) {
  check_unused(...)
  if (check_choice(type, c("weights", "balance")) == "balance") {
    return(balance_plot(x$balance, check_whole(most, 1)))
  }
  data <- new_table(weight = x$weights[x$weights > 0])
  caption <- sprintf(
    "Effective sample size %s of %s. Ticks mark the largest weights.",
    count_of(round(summary(x)$effective)),
    count_of(nrow(data))
  )
  largest <- data[utils::head(order(-data$weight), 20), , drop = FALSE]
  new_plot(data, ggplot2::aes(.data$weight), x = "Weight", y = "Rows", caption = caption) +
    ggplot2::geom_histogram(bins = 40, fill = inks[["blue"]]) +
    ggplot2::geom_rug(data = largest, colour = inks[["red"]]) +
    ggplot2::scale_x_log10()
}

balance_plot <- function(balance, most) {
  if (nrow(balance) == 0) {
    refuse("argument", "The weights have no predictor to balance.")
  }
  shown <- balance[utils::head(order(-abs(balance$before)), most), ]
  data <- new_table(
    term = as_labels(rep(shown$term, 2), rev(shown$term)),
    difference = c(shown$before, shown$after),
    stage = rep(c("unweighted", "weighted"), each = nrow(shown))
  )
  mapping <- ggplot2::aes(.data$difference, .data$term, colour = .data$stage, shape = .data$stage)
  caption <- showing(nrow(shown), nrow(balance), "terms, the least balanced")
  new_plot(
    data,
    mapping,
    x = "Observed less all rows, in SDs",
    y = NULL,
    colour = NULL,
    shape = NULL,
    caption = caption
  ) +
    ggplot2::geom_vline(xintercept = 0, colour = inks[["grey"]], linetype = 2) +
    ggplot2::geom_point(size = 2) +
    ggplot2::scale_colour_manual(values = c(unweighted = inks[["red"]], weighted = inks[["blue"]]))
}
