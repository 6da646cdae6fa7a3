#' @rdname summary.lacuna_mipo
#' @param digits How many significant digits to print.
#' @export
print.lacuna_mipo <- function(
  x,
  digits = 4,
  conf.level = 0.95, # nolint: object_name_linter.
  exponentiate = x$exponentiate,
  ...
) {
  model <- glance(x)
  writeLines(c("Multiple-imputation estimates", "", header_lines(x, model), ""))
  table <- term_table(x, TRUE, conf.level, exponentiate)
  print(
    coefficient_cells(names(coef(x)), table, digits, conf.level, exponentiate),
    quote = FALSE,
    right = TRUE
  )
  notes <- c(
    if (x$rows_vary) "The rows analysed differ between imputations.",
    if (x$m < 100 * model$fmi) {
      sprintf(
        "With a largest FMI of %.2f, %d imputations are few: use %d or more. %s",
        model$fmi,
        x$m,
        ceiling(100 * model$fmi),
        "See how_many_imputations() and impute_more()."
      )
    }
  )
  writeLines(c(if (length(notes)) "", strwrap(notes, cli::console_width())))
  invisible(x)
}

header_lines <- function(x, model) {
  ranged <- function(df) paste(unique(df_words(range(df))), collapse = " to ")
  small <- any(is.finite(x$pooled$dfcom))
  values <- c(
    Imputations = count_of(x$m),
    Observations = if (!is.na(model$nobs)) rows_words(x$glanced$nobs),
    "Average RVI" = sprintf("%.4f", model$rvi),
    "Largest FMI" = sprintf("%.4f", model$fmi),
    "Complete df" = if (small) sub("[.]0\\b", "", ranged(x$pooled$dfcom)),
    "Model F test" = if (!is.na(model$statistic)) {
      p <- p_words(model$p.value, 4)
      form <- if (startsWith(p, "<")) "F(%d, %s) = %.2f, p %s" else "F(%d, %s) = %.2f, p = %s"
      sprintf(form, model$df, df_words(model$df.residual), model$statistic, sub("<", "< ", p))
    },
    "R-squared" = if (!is.null(model$r.squared)) sprintf("%.4f", model$r.squared)
  )
  paste(format(names(values)), values, sep = "  ")
}

df_words <- function(df) {
  ifelse(is.infinite(df), "Inf", ifelse(df < 1e6, sprintf("%.1f", df), ">1e6"))
}

# A ratio's standard error is by the delta method, as Stata prints it.
coefficient_cells <- function(terms, table, digits, level, exponentiate) {
  error <- table$std.error * if (exponentiate) table$estimate else 1
  numbers <- function(values) significant(values, digits)
  cells <- cbind(
    numbers(table$estimate),
    numbers(error),
    sprintf("%.2f", table$statistic),
    df_words(table$df),
    p_words(table$p.value),
    numbers(table$conf.low),
    numbers(table$conf.high)
  )
  estimate <- if (exponentiate) "exp(estimate)" else "estimate"
  ends <- paste0(format(50 * (1 + c(-1, 1) * level), trim = TRUE), "%")
  `dimnames<-`(cells, list(terms, c(estimate, "std.error", "t", "df", "p.value", ends)))
}

# A data frame that holds exact figures and prints rounded ones.
as_figures <- function(table) structure(table, class = c("lacuna_figures", "data.frame"))

#' @export
print.lacuna_figures <- function(x, digits = 4, ...) {
  table <- plain_table(x)
  for (j in which(vapply(table, rlang::is_bare_double, NA))) {
    values <- table[[j]]
    words <- if (names(table)[j] == "p.value") {
      p_words(values, digits)
    } else {
      cell_words(values, digits)
    }
    table[[j]][] <- replace(words, is.na(values), "NA")
  }
  print(table, row.names = FALSE)
  invisible(x)
}
