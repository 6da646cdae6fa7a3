#' Plot the chains
#'
#' Traces of every chain: each column's imputed mean and SD by iteration, the slowest columns
#' first. Chains that have mixed are level and interwoven. For a joint normal model it shows the
#' worst linear function, and any parameters that were kept, by step.
#'
#' On the result of [convergence()], it shows each statistic's R-hat and autocorrelation.
#'
#' @param x A result of [impute()], its element `joint`, or a result of [convergence()].
#' @param columns Names of the columns or, for a joint model, of the parameters to show. A column's
#'   name picks all its parameters, and its correlations are then traced too.
#' @param type `"trace"` or `"autocorrelation"`.
#' @param most How many panels to show at most; for [convergence()], how many columns.
#' @param ... Must be empty.
#' @returns A ggplot.
#' @seealso [plots] for the other results.
#' @examples
#' imp <- impute(airquality, m = 5, seed = 1)
#' plot(imp)
#' plot(convergence(imp))
#'
#' traced <- impute(airquality, by_joint_normal(c(Ozone, Solar.R) ~ Temp), m = 0, seed = 1)
#' plot(traced, type = "autocorrelation")
#' @export
plot.lacuna_mids <- function(x, columns = NULL, type = "trace", most = 12, ...) {
  check_unused(...)
  series <- unlist(lapply(chain_monitors(x), monitor_series, columns), recursive = FALSE)
  if (length(series) == 0 && is.null(x$joint) && !is.null(x$chainMean)) {
    series <- mean_series(x, columns)
  }
  series_plot(c(joint_series(x$joint, columns), series), type, most)
}

#' @rdname plot.lacuna_mids
#' @export
plot.lacuna_joint <- function(x, columns = NULL, type = "trace", most = 12, ...) {
  check_unused(...)
  series_plot(joint_series(x, columns), type, most)
}

# A series is one panel's `label`, the iterations that it is `needed` for, and a function for its
# table.
new_series <- function(label, group, needed, table) {
  list(label = paste(c(label, group), collapse = "\n"), needed = needed, table = table)
}

matrix_table <- function(values) {
  new_table(chain = c(col(values)), iteration = c(row(values)), value = c(values))
}

# A correlation is shown where it is asked for, or has not mixed, or is slow.
monitor_series <- function(monitor, columns) {
  judged <- judge_monitor(monitor)
  slowest <- stats::ave(judged$needed, judged$column, FUN = max)
  wanted <- if (is.null(columns)) {
    is.na(judged$with) | judged$needed > 10
  } else {
    judged$column %in% columns | judged$with %in% columns
  }
  labels <- paste0(
    as_labels(judged$column, width = 20),
    ": ",
    as_labels(as.character(statistic_words(judged)))
  )
  one <- function(k) {
    table <- function() {
      values <- matrix(monitor$values[k, , ], dim(monitor$values)[2])
      matrix_table(if (is.na(judged$with[k])) values else tanh(values))
    }
    new_series(labels[k], monitor$group, slowest[k], table)
  }
  lapply(which(wanted)[order(match(judged$column, judged$column)[wanted])], one)
}

# For a column that no monitor names: there was one pass, or it has been renamed.
mean_series <- function(x, columns) {
  rows <- which(rowSums(!is.na(x$chainMean)) > 0 & names(x$imp) %in% (columns %||% names(x$imp)))
  lapply(rows, function(j) {
    table <- function() matrix_table(matrix(x$chainMean[j, , ], dim(x$chainMean)[2]))
    new_series(paste0(as_labels(names(x$imp)[j]), ": mean"), NULL, 0, table)
  })
}

joint_series <- function(models, columns) {
  own <- function(model) {
    names <- names(model$trace)[-(1:2)]
    named <- function(column) grepl(column, names, fixed = TRUE)
    picked <- is.null(columns) | Reduce(`|`, lapply(columns, named), FALSE)
    picked[1] <- picked[1] || any(columns %in% model$columns)
    one <- function(name) {
      table <- function() {
        rlang::set_names(
          model$trace[c("imputation", "step", name)],
          c("chain", "iteration", "value")
        )
      }
      if (name == "worst") {
        return(new_series(
          c("worst linear function", if (length(models) > 1) some_of(model$columns, 2)),
          model$group,
          Inf,
          table
        ))
      }
      new_series(as.character(as_labels(name)), model$group, 0, table)
    }
    lapply(names[picked], one)
  }
  unlist(lapply(models, own), recursive = FALSE)
}

series_plot <- function(series, type, most) {
  traces <- check_choice(type, c("trace", "autocorrelation")) == "trace"
  if (length(series) == 0) {
    refuse(
      "argument",
      "There is no chain to plot: {.arg columns} names none, or nothing was imputed."
    )
  }
  shown <- utils::head(series[order(-vapply(series, `[[`, 0, "needed"))], check_whole(most, 1))
  labels <- make.unique(vapply(shown, `[[`, "", "label"), " ")
  panel <- function(series, label) {
    table <- series$table()
    table <- table[is.finite(table$value), ]
    new_table(panel = factor(label, labels), !!!(if (traces) table else autocorrelations(table)))
  }
  data <- bind_tables(Map(panel, shown, labels))
  caption <- showing(length(shown), length(series), "traces, the slowest first")
  plot <- if (traces) trace_plot(data, caption) else autocorrelation_plot(data, caption)
  plot +
    ggplot2::scale_x_continuous(breaks = whole_breaks) +
    panels(if (traces) "free" else "free_x", ncol = if (length(shown) > 6) 4 else 2)
}

trace_plot <- function(data, caption) {
  colours <- rep_len(unname(grDevices::palette.colors(8)[c(6, 7, 4, 8, 2, 3)]), max(data$chain, 1))
  mapping <- ggplot2::aes(.data$iteration, .data$value, colour = factor(.data$chain))
  lines <- anyDuplicated(data[c("panel", "chain")]) > 0
  new_plot(data, mapping, x = "Iteration", y = NULL, caption = caption) +
    (if (lines) ggplot2::geom_line(linewidth = 0.3, alpha = 0.7) else ggplot2::geom_point()) +
    ggplot2::scale_colour_manual(values = colours, guide = "none")
}

# Within chains, about the mean of them all.
autocorrelations <- function(table) {
  chains <- split(table$value - mean(table$value), table$chain)
  lags <- seq_len(min(max(lengths(chains), 0) %/% 2, 100))
  covariance <- function(lag) {
    mean(unlist(lapply(chains, function(x) utils::head(x, -lag) * utils::tail(x, -lag))))
  }
  new_table(lag = lags, value = vapply(lags, covariance, 0) / mean(unlist(chains)^2))
}

autocorrelation_plot <- function(data, caption) {
  if (nrow(data) == 0) {
    refuse("argument", "One pass has no autocorrelation to plot.")
  }
  mapping <- ggplot2::aes(.data$lag, .data$value)
  new_plot(data, mapping, x = "Lag", y = "Autocorrelation", caption = caption) +
    ggplot2::geom_col(fill = inks[["blue"]], width = 0.6, na.rm = TRUE) +
    ggplot2::expand_limits(y = 1)
}

#' @rdname plot.lacuna_mids
#' @export
plot.lacuna_convergence <- function(x, most = 40, ...) {
  check_unused(...)
  if (nrow(x) == 0) {
    refuse("argument", "No iterations were run, so there is nothing to plot.")
  }
  x <- from_both_sides(x)
  columns <- unique(x$column[order(-x$needed)])
  shown <- x[x$column %in% utils::head(columns, check_whole(most, 1)), ]
  data <- new_table(
    column = as_labels(rep(shown$column, 2), rev(intersect(columns, shown$column))),
    panel = as_labels(rep(c("R-hat", "Autocorrelation"), each = nrow(shown))),
    value = c(shown$rhat, shown$autocorrelation),
    statistic = rep(shown$statistic, 2),
    verdict = rep(ifelse(shown$mixed, "mixed", "not mixed"), 2)
  )
  ideal <- new_table(panel = unique(data$panel), value = 1:0)
  mapping <- ggplot2::aes(
    .data$value,
    .data$column,
    colour = .data$verdict,
    shape = .data$statistic
  )
  caption <- showing(min(most, length(columns)), length(columns), "columns, the slowest first")
  new_plot(data, mapping, x = NULL, y = NULL, colour = NULL, shape = NULL, caption = caption) +
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$value),
      ideal,
      colour = inks[["grey"]],
      linetype = 2
    ) +
    ggplot2::geom_point(na.rm = TRUE) +
    ggplot2::scale_colour_manual(values = c(mixed = inks[["blue"]], `not mixed` = inks[["red"]])) +
    panels("free_x")
}
