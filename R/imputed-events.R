#' What the sampler changed or noticed
#'
#' A row for each column and cause. Most runs have few rows or none.
#'
#' | Cause | Meaning |
#' |---|---|
#' | `identifier`, `type`, `constant`, `not_finite` | The column was not used as a predictor. |
#' | `clusters` | The column seems to number patients or schools, but was used as a number. |
#' | `outliers` | Values far beyond all others were pulled in for the fits. The data keep them. |
#' | `thin` | There were few rows for the predictors, so the prior was made firmer. |
#' | `determined` | The predictors explain over 99% of the column. |
#' | `unpinned` | A copy or total that was missing with the column was left out of its model. |
#' | `firmed`, `simplified` | A fit failed, and a firmer or simpler one was used. |
#' | `beyond_donors` | Over a tenth of the recipients were unlike any donor. |
#' | `other_class` | A hot-deck class had no donor, so another gave one. |
#' | `contradiction`, `out_of_bounds` | Observed values break the column's condition or bounds. |
#' | `disagrees`, `unmatched` | Observed values do not, or may not, follow `derive()`. |
#' | `unsatisfied` | No value agreed with other columns' conditions and bounds. |
#' | `ridge`, `apart` | A joint model needed a ridge prior; two of its columns hardly overlap. |
#' | `slow` | A joint model needs more steps than it takes by default. |
#' | `unmixed` | The chains had not mixed at the cap on iterations. |
#' | `understated` | The method is one of [by_mean()]'s. |
#' | `exploding` | Imputed values lie far outside the observed range. |
#' | `one_category` | One category took every gap. |
#' | `unvarying` | Cells got the same value in every imputation. |
#'
#' @param imp A result of [impute()].
#' @returns A data frame with the columns `column`, `cause` and `note`.
#' @examples
#' cars <- transform(mtcars, model = rownames(mtcars))
#' cars$mpg[1:8] <- NA
#' events(impute(cars, seed = 1))
#' @export
events <- function(imp) {
  check_imputed(imp)
  structure(imp$events, class = c("lacuna_events", "data.frame"))
}

#' @export
print.lacuna_events <- function(x, ...) {
  if (!all(c("column", "note") %in% names(x))) {
    return(NextMethod())
  }
  writeLines(if (nrow(x)) table_lines(x[c("column", "note")]) else "No events.")
  invisible(x)
}

event_table <- function(variable = integer(), cause = character(), size = numeric()) {
  new_table(variable = variable, cause = cause, size = as.double(size))
}

run_events <- function(plan, run) {
  events <- bind_tables(list(plan_events(plan), run$events, cell_events(plan, run$cells)))
  describe_events(largest_events(events), plan)
}

largest_events <- function(events) {
  events <- vctrs::vec_slice(events, order(events$variable, -events$size))
  vctrs::vec_slice(events, !duplicated(paste(events$variable, events$cause)))
}

# Data that are at odds with the models are told of at once.
report_conflicts <- function(plan) {
  events <- flagged_events(plan)
  tell_events(events[events$cause %in% c("contradiction", "disagrees"), ], plan, "conflict")
  tell_events(event_table(unmodelled_clusters(plan), "clusters", 1), plan, "clusters")
}

tell_events <- function(events, plan, class) {
  if (nrow(events)) {
    events <- describe_events(events, plan)
    notes <- as_bullets(paste0(events$column, ": ", events$note), "!")
    cli::cli_inform(notes, class = paste0("lacuna_message_", class), columns = events$column)
  }
}

flagged_events <- function(plan) {
  counts <- lapply(plan$variables, function(x) lengths(x$flagged)[lengths(x$flagged) > 0])
  sizes <- unlist(counts)
  event_table(rep(seq_along(counts), lengths(counts)), as.character(names(sizes)), sizes)
}

describe_events <- function(events, plan) {
  variables <- plan$variables[events$variable]
  notes <- Map(event_note, events$cause, events$size, variables)
  new_table(column = variable_names(variables), cause = events$cause, note = as.character(notes))
}

plan_events <- function(plan) {
  unused <- vapply(plan$variables, `[[`, "", "unused")
  used <- used_variables(plan)
  noted <- setdiff(
    which(!is.na(unused) & !unused %in% c("left", "group", "control", "cluster")),
    c(used, which(variable_roles(plan$variables) == "term"))
  )
  simple <- Filter(function(step) is_method(step$method, "mean"), plan$steps)
  bind_tables(list(
    event_table(noted, unused[noted], 1),
    event_table(unmodelled_clusters(plan, used), "clusters", 1),
    event_table(step_targets(simple), "understated", 1),
    flagged_events(plan)
  ))
}

event_note <- function(cause, size, variable) {
  unused <- "so it was not used as a predictor."
  rows <- variable$flagged[[cause]]
  rows <- sprintf("%s %s", if (length(rows) == 1) "row" else "rows", some_of(rows, 5))
  sentences <- switch(
    cause,
    contradiction = c(
      sprintf("Has %s where its condition is false, in %s.", plural(size, "observed value"), rows),
      "They are kept, and left out of its model."
    ),
    disagrees = sprintf(
      "Has %s that its formula does not give, in %s. They are kept.",
      plural(size, "observed value"),
      rows
    ),
    unmatched = c(
      sprintf("Has %s beside an imputed input,", plural(size, "observed value")),
      "which need not reproduce it. They are kept."
    ),
    out_of_bounds = sprintf(
      "Has %s outside its bounds, in %s. They are kept.",
      plural(size, "observed value"),
      rows
    ),
    unsatisfied = c(
      sprintf("In %s, no value agreed with the conditions and bounds", plural(size, "row")),
      "of other columns, so it was drawn freely. Check those rows for contradictions."
    ),
    other_class = c(
      sprintf("Up to %.0f%% of its gaps had no donor in their class,", 100 * size),
      "and got one from the most similar class. Use fewer or wider classes."
    ),
    ridge = c(
      "The covariance of its joint model is singular or poorly determined,",
      sprintf("so it got a ridge prior worth %s.", ridge_words(size))
    ),
    apart = c(
      "Is hardly ever observed with another column of its joint model,",
      "so the data say nothing of how the two are related given the rest."
    ),
    slow = c(
      "Its joint model mixes slowly, so the imputations may be too alike.",
      sprintf("Look at plot(), and try spacing = %.0f.", signif(size, 2))
    ),
    unmixed = c(
      sprintf("Had not mixed after %s.", plural(size, "iteration")),
      "See convergence(), and go on with impute_more()."
    ),
    understated = "Its method understates uncertainty, so intervals will be too short.",
    identifier = c("Looks like an identifier or free text,", unused),
    clusters = c(
      "Seems to label clusters of rows, but predicts as a plain number.",
      cluster_advice(variable$name)
    ),
    type = c("Is not a plain column,", unused),
    not_finite = c("Has missing or infinite values,", unused),
    constant = c(
      "Has one observed value,",
      unused,
      if (variable$role == "impute") "Every gap got that value."
    ),
    outliers = c(
      sprintf("Has %s far beyond the rest, pulled in for the fits.", plural(size, "value")),
      "Check for typing errors or missing-value codes."
    ),
    thin = "Has few rows for its predictors, or a rare category, so its prior was made firmer.",
    determined = c(
      "Is all but determined by its predictors.",
      "If it is computed from them, use derive()."
    ),
    unpinned = c(
      "Was tied to columns that are missing whenever it is, which would have frozen it.",
      "They were left out of its model."
    ),
    firmed = "A fit failed, and was repeated with a firmer prior.",
    simplified = "A fit failed even with a firmer prior, so some draws used no predictors.",
    beyond_donors = c(
      sprintf("Up to %.0f%% of its gaps were predicted far beyond any donor,", 100 * size),
      "and got values from the edge of the observed range. by_normal() can go further."
    ),
    exploding = c(
      sprintf("Got %s far outside its observed range.", plural(size, "imputed value")),
      "by_pmm() stays within it."
    ),
    one_category = c(
      "One category took every gap in every imputation.",
      "Check whether the gaps mean \"not applicable\"."
    ),
    unvarying = c(
      sprintf("Has %s with the same value in every imputation.", plural(size, "gap")),
      "Check whether other columns determine it."
    )
  )
  paste(sentences, collapse = " ")
}
