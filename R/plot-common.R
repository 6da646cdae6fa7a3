#' Plots
#'
#' `plot()` on a result gives a ggplot, which can be changed and saved as any other. Colours are
#' Okabe and Ito's, which colour-blind readers can tell apart. A plot of many columns shows the
#' most telling and says so; one of many rows shows evenly spaced ones.
#'
#' | Result of | `type` |
#' |---|---|
#' | [missing_summary()] | The share missing by column, or the rows by their gaps |
#' | [missing_patterns()] | `"patterns"`, or pairwise `"coverage"` |
#' | [missing_predictors()] | Correlations with values and with gaps |
#' | [little_test()] | The statistic on its null distribution |
#' | [compare_approaches()], [pool()] | Estimates and intervals |
#' | [compare_imputed()] | `"density"`, `"ecdf"`, `"box"`, `"bar"` or `"scatter"` |
#' | [overimpute()] | `"calibration"`, or `"intervals"` |
#' | [tipping_point()] | The estimate along one delta, or p-values over two |
#' | [response_weights()], [dropout_weights()] | `"weights"`, or `"balance"` |
#'
#' Bars are for categories, and the other comparisons for numbers. The default is densities, or bars
#' if there are no numbers. Given the propensity, it is a scatter plot against that, and the other
#' types show each fifth of it. For chains, see [plot.lacuna_mids()].
#'
#' @param x The result.
#' @param type Which plot; by default the first in the table.
#' @param most How many columns, patterns or terms to show at most.
#' @param against For a scatter plot, the column on the horizontal axis. By default, the number
#'   that is most correlated with the first compared column.
#' @param exponentiate Show ratios, on a logarithmic axis.
#' @param intercept Whether to show the intercept, and any cut points.
#' @param ... Must be empty.
#' @returns A ggplot.
#' @examples
#' plot(missing_summary(airquality))
#' plot(missing_patterns(airquality), "coverage")
#' plot(pool_glm(impute(airquality, seed = 1), Ozone ~ Wind + Temp + Month))
#' @name plots
NULL

inks <- c(blue = "#0072B2", red = "#D55E00", grey = "#777777", pale = "#CFE5F2")
value_inks <- c(observed = inks[["blue"]], imputed = inks[["red"]], completed = inks[["grey"]])

# A plot in the package's theme. The dots are ggplot2's labels.
new_plot <- function(data, mapping, ...) {
  ggplot2::ggplot(data, mapping) +
    ggplot2::labs(...) +
    ggplot2::theme_minimal() +
    ggplot2::theme(
      legend.position = "bottom",
      panel.grid.minor = ggplot2::element_blank(),
      panel.spacing = ggplot2::unit(1, "lines"),
      plot.caption.position = "plot"
    )
}

# Text as a factor in a given order, with long labels cut short but still apart.
as_labels <- function(text, levels = unique(text), width = 28) {
  long <- nchar(levels) > width
  short <- paste0(
    substr(levels, 1, width %/% 2 - 1),
    "...",
    substring(levels, nchar(levels) - width %/% 2 + 3)
  )
  factor(text, levels, make.unique(replace(levels, long, short[long]), " "))
}

panels <- function(scales = "free", ...) {
  ggplot2::facet_wrap(ggplot2::vars(.data$panel), scales = scales, ...)
}

few_breaks <- function(limits) {
  inside <- function(breaks) breaks[breaks >= limits[1] & breaks <= limits[2]]
  if (length(inside(pretty(limits, 3))) > 1) pretty(limits, 3) else pretty(limits, 5)
}

whole_breaks <- function(limits) unique(round(pretty(limits, 3)))

# Names along the horizontal axis stand upright, and smaller the more there are.
named_axes <- function(count) {
  size <- max(min(9, 330 / count), 4)
  ggplot2::theme(
    axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5, size = size),
    axis.text.y = ggplot2::element_text(size = size),
    panel.grid.major = ggplot2::element_blank()
  )
}
