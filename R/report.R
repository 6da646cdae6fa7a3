#' Write a report of an imputation
#'
#' One HTML file that needs nothing else: a methods paragraph to adapt for a paper; the gaps, their
#' patterns and predictors; the models and events; convergence; imputed beside observed values; and
#' the check of [overimpute()]. With a `formula`, it also has that model pooled, and under the other
#' approaches of [compare_approaches()].
#'
#' A part that these data do not allow is replaced by the reason. Tables stop at 200 rows, and
#' Little's test is left out beyond 300 columns and categories. The file shows summaries, extremes
#' and some single values of the data, so share it as you would those.
#'
#' @param imp A result of [impute()] or [as_imputed()].
#' @param file Where to write it. A file that exists is replaced only if it is such a report. By
#'   default it is a temporary file, which an interactive session shows.
#' @param formula,family An analysis model, as for [pool_glm()].
#' @param overimpute Whether to run that check, which takes about twice as long as imputing did, and
#'   more for small data.
#' @param ... Must be empty.
#' @returns The file's path, invisibly.
#' @examplesIf capabilities("png")
#' imp <- impute(airquality[1:4], m = 5, seed = 1)
#' \donttest{
#' imputation_report(imp, tempfile(fileext = ".html"), Ozone ~ Wind + Temp)
#' }
#' @export
imputation_report <- function(
  imp,
  file = NULL,
  formula = NULL,
  ...,
  family = stats::gaussian,
  overimpute = TRUE
) {
  check_unused(...)
  check_imputed(imp)
  if (isTRUE(imp$modified)) {
    refuse(
      "argument",
      c(
        "{.arg imp} was modified, so its models no longer describe it.",
        i = "Report on it beforehand."
      )
    )
  }
  path <- file %||% tempfile("imputation-report-", fileext = ".html")
  check_report_file(path)
  pooled <- if (!is.null(formula)) pool_glm(imp, formula, family)
  data <- reported_data(imp)
  summary <- missing_summary(data)
  judged <- if (!is.null(imp$monitors %||% imp$chainMean)) convergence(imp)
  body <- c(
    html_section("Methods", html_text(methods_paragraph(imp, summary, judged, pooled))),
    gap_sections(data, summary),
    html_section("Imputation models", model_tables(imp)),
    html_section("Convergence", convergence_parts(imp, judged)),
    html_section("Imputed beside observed values", comparison_parts(imp)),
    if (check_flag(overimpute)) html_section("Hidden values", overimputed_parts(imp)),
    if (!is.null(pooled)) analysis_sections(imp, pooled, formula, family)
  )
  writeLines(enc2utf8(html_page("Imputation report", body)), path, useBytes = TRUE)
  if (is.null(file)) {
    show_report(path)
  }
  invisible(path)
}

show_report <- function(path) {
  cli::cli_inform("The report is in {.file {path}} until R ends. Give {.arg file} to keep it.")
  if (rlang::is_interactive()) {
    getOption("viewer", utils::browseURL)(path)
  }
}

check_report_file <- function(file) {
  if (!rlang::is_string(file) || !dir.exists(dirname(file)) || dir.exists(file)) {
    refuse("argument", "{.arg file} must be one path, in a folder that exists.")
  }
  if (isTRUE(file.size(file) > 0) && !identical(readLines(file, 2, warn = FALSE), report_start)) {
    refuse(
      "argument",
      c("{.file {file}} exists, and is not a report.", i = "Choose another name, or delete it.")
    )
  }
}

# The columns that were given and took part.
reported_data <- function(x) {
  used <- cell_counts(x) > 0 | colSums(x$predictorMatrix > 0) > 0 | all(x$method == "")
  plain_frame(named_columns(x$data)[used & !startsWith(x$method, "~")])
}

gap_sections <- function(data, summary) {
  patterns <- missing_patterns(data)
  c(
    html_section(
      "Gaps",
      c(
        html_text(complete_words(attr(summary, "rows")[1], nrow(data))),
        html_plot(
          plot(summary),
          "The share missing in each column",
          1.2 + 0.17 * min(nrow(summary), 40)
        ),
        html_table(new_table(
          !!!summary[c("column", "observed", "missing")],
          share = percent(summary$share),
          range = summary$range
        ))
      )
    ),
    html_section(
      "Patterns",
      c(
        html_text(pattern_words(patterns)),
        html_plot(plot(patterns), "The commonest patterns of gaps"),
        html_plot(plot(patterns, "coverage"), "The share of rows that hold each pair of columns")
      )
    ),
    html_section("Predictors of the gaps", {
      found <- missing_predictors(data)
      c(
        html_plot(plot(found), "Correlations with values and with gaps"),
        html_table(found[found$useful, names(found) != "useful"])
      )
    }),
    html_section("Missing completely at random?", html_text(little_words(data)))
  )
}

little_words <- function(data, most = 300) {
  width <- length(numeric_table(named_columns(data)))
  if (width > most) {
    return(sprintf(
      "Little's test may take minutes on %s columns and categories. Run it with little_test().",
      count_of(width)
    ))
  }
  test <- little_test(data)
  sprintf(
    "%s: chi-squared %.1f on %s df, p-value %s.",
    test$method,
    test$statistic,
    count_of(test$parameter),
    p_words(test$p.value)
  )
}

model_tables <- function(x) {
  filled <- which(cell_counts(x) > 0)
  # The columns that each model has with one of mice's `codes`.
  having <- function(codes) {
    words <- function(j) some_of(names(x$imp)[x$predictorMatrix[j, ] %in% codes], 12)
    words <- vapply(filled, words, "")
    replace(words, !nzchar(words), NA)
  }
  c(
    html_table(new_table(
      column = names(x$imp)[filled],
      method = model_words(x, method_words)[filled],
      predictors = having(1:4),
      clusters = having(-2),
      `random slopes` = having(c(2, 4))
    )),
    if (nrow(x$events)) {
      html_table(x$events[c("column", "note")])
    } else {
      html_text("There were no events.")
    }
  )
}

convergence_parts <- function(x, judged) {
  if (is.null(judged)) {
    return(html_text("Not available. The data were imputed elsewhere, so there are no chains."))
  }
  if (nrow(judged) == 0) {
    return(html_text("No iterations were run, so there is nothing to judge."))
  }
  c(
    html_text(verdict_words(judged)),
    html_plot(plot(x), "Traces of every chain", 6),
    html_plot(
      plot(judged),
      "R-hat and autocorrelation",
      1.8 + 0.17 * min(length(unique(judged$column)), 40)
    )
  )
}

comparison_parts <- function(x) {
  compared <- compare_imputed(x)
  numbers <- Filter(function(view) is.null(view$labels), attr(compared, "views"))
  types <- c(if (length(numbers)) c("density", "box"), if (!all(is.na(compared$level))) "bar")
  c(
    unlist(lapply(types, comparison_plot, compared)),
    html_table(compared),
    if (length(numbers)) given_sections(x, numbers)
  )
}

comparison_plot <- function(type, compared) {
  html_plot(plot(compared, type), "Observed and imputed values")
}

# Only the columns that a plot has room for are worth their regressions.
given_sections <- function(x, views, most = 12) {
  shown <- vapply(with_most_gaps(views, most), `[[`, 0L, "number")
  note <- showing(most, length(views), "columns, those with the most gaps")
  section <- function(title, text, given, type) {
    html_section(
      title,
      c(html_text(c(text, note)), comparison_plot(type, compare_imputed(x, !!shown, given = given)))
    )
  }
  c(
    section(
      "Given the propensity to be missing",
      "At a like propensity, imputed and observed values should be alike.",
      "propensity",
      "scatter"
    ),
    section(
      "As residuals",
      "Residuals from the other columns should be alike too.",
      "residual",
      "density"
    )
  )
}

overimputed_parts <- function(x) {
  checked <- overimpute(x)
  c(
    html_text(c(
      "Observed values were hidden, and imputed by the same rules.",
      calibration_words(checked)
    )),
    html_plot(plot(checked), "Coverage of hidden values at each level"),
    html_table(checked)
  )
}

analysis_sections <- function(x, pooled, formula, family) {
  table <- new_table(!!!tidy(pooled, conf.int = TRUE), fmi = pooled$pooled$fmi)
  c(
    html_section(
      "Pooled analysis",
      c(
        html_text(one_line(formula)),
        html_plot(plot(pooled), "Pooled estimates", 1.5 + 0.2 * min(nrow(table), 40)),
        html_table(table)
      )
    ),
    html_section("Other approaches", {
      ways <- simple_approaches(
        x$data,
        stats::formula(pooled$analyses[[1]]$terms),
        check_family(family),
        if (is.na(x$seed)) 1 else x$seed
      )
      compared <- gather_approaches(c(ways, "multiple imputation" = function() pooled_rows(pooled)))
      c(
        html_plot(plot(compared), "The model under each approach"),
        html_table(compared[c("approach", "term", "estimate", "std.error", "nobs")])
      )
    })
  )
}
