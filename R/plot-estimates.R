#' @rdname plots
#' @export
plot.lacuna_mipo <- function(
  x,
  exponentiate = x$exponentiate,
  intercept = !any(x$slopes),
  most = 40,
  ...
) {
  check_unused(...)
  table <- tidy(x, conf.int = TRUE, exponentiate = exponentiate)
  table$term <- names(coef(x))
  table <- table[x$slopes | check_flag(intercept), ]
  shown <- sort(utils::head(order(table$p.value), check_whole(most, 1)))
  caption <- showing(length(shown), nrow(table), "terms, those with the smallest p-values")
  table <- table[shown, ]
  table$label <- as_labels(table$term, rev(table$term))
  what <- paste(if (exponentiate) "Ratio" else "Estimate", "and 95% interval")
  forest_plot(table, what, caption) +
    ggplot2::geom_vline(
      xintercept = as.double(exponentiate),
      colour = inks[["grey"]],
      linetype = 2
    ) +
    if (exponentiate) ggplot2::scale_x_log10()
}

forest_plot <- function(table, what, caption) {
  mapping <- ggplot2::aes(
    .data$estimate,
    .data$label,
    xmin = .data$conf.low,
    xmax = .data$conf.high
  )
  new_plot(table, mapping, x = what, y = NULL, caption = caption) +
    ggplot2::geom_pointrange(colour = inks[["blue"]], size = 0.25)
}

#' @rdname plots
#' @export
plot.lacuna_approaches <- function(x, most = 9, ...) {
  check_unused(...)
  terms <- unique(x$term)
  shown <- utils::head(c(terms[-1], terms[1]), check_whole(most, 1))
  table <- plain_table(x)[x$term %in% shown, ]
  table$label <- as_labels(table$approach, rev(unique(table$approach)))
  table$panel <- as_labels(table$term)
  forest_plot(table, "Estimate and 95% interval", showing(length(shown), length(terms), "terms")) +
    ggplot2::scale_x_continuous(breaks = few_breaks) +
    panels("free_x")
}
