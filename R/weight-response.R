#' Weights for nonresponse and for dropout
#'
#' Inverse probability weights, for [weighted_glm()] and [weighted_gee()]. They assume that whether
#' a value is observed depends on the predictors alone.
#'
#' `response_weights()` gives each responding row one over its chance of responding, from a logistic
#' regression or from the response rate in its weighting class. Both are estimated without the
#' design weights, so put what sets those among the predictors.
#'
#' `dropout_weights()` is for long data, with a row for a subject at a visit. A missed visit is a
#' missing outcome or an absent row, and the planned visits are all values of `time`. One logistic
#' regression gives the chance of staying at each visit after the first, among those who were at the
#' one before. An observation's weight is one over the product of those chances so far. A subject's
#' is one over the chance of their whole pattern, including the visit at which they left
#' (Fitzmaurice, Molenberghs and Lipsitz 1995); it is less efficient. Subjects with no outcome at
#' all take no part.
#'
#' In its formula, `previous(x, lag = 1)` is a column's value at an earlier visit; before the first,
#' that is zero, or the first level. A column that is constant within subjects, or within visits, is
#' taken to be known at a missed visit. Any other must have a value there, or be used through
#' `previous()`.
#'
#' @section Intermittent gaps:
#' The model has nobody come back after a missed visit, so that is an error. There are two remedies.
#' `intermittent = "cut"` gives the weight zero to all that follows a subject's first gap. Or
#' [impute_intermittent()] fills those gaps first, and the weights and the model are fitted within
#' [with()][with.lacuna_mids].
#'
#' @param data A data frame.
#' @param formula What is to be observed on the left, and complete predictors of that on the right.
#'   For `response_weights()`, the left can be a column; several, picked as
#'   [tidyselect][tidyselect::language] does, which must then all be observed; `.` for complete
#'   records; or a condition, as in `I(responded == 1)`.
#' @param ... Must be empty.
#' @param method `"logistic"`, or `"classes"` for every combination of the predictors' values.
#' @param design Design weights to multiply by: a column, or a vector.
#' @param stabilise Multiply by the same chances without predictors, or for dropout, given the visit
#'   alone. The weights are then near one.
#' @param trim A cap on the weights, before the design's: below 1 a quantile, as in `0.99`, and
#'   otherwise the largest weight. It trades bias for precision.
#' @param id,time The columns of the subject and of the planned visit.
#' @param per `"observation"` or `"subject"`.
#' @param intermittent `"error"` or `"cut"`.
#' @returns A list of class `lacuna_weights`. Its `weights`, which [weights()] and [as.double()]
#'   give too, are for the rows of `data`, and zero where the outcome is missing. It has each row's
#'   `probability`, and the logistic `model` as a table. [summary()] gives the effective sample
#'   size, the largest weights, and each predictor's balance: how far respondents differ from all
#'   rows, in SDs, before and after weighting. For dropout, that compares those who stay at a visit
#'   with all who were at the one before. [plot()][plots] shows the weights or the balance.
#' @references Robins JM, Rotnitzky A, Zhao LP (1995). Analysis of semiparametric regression models
#'   for repeated outcomes in the presence of missing data. *Journal of the American Statistical
#'   Association* 90, 106-121.
#'
#'   Fitzmaurice GM, Molenberghs G, Lipsitz SR (1995). Regression models for longitudinal binary
#'   responses with informative drop-outs. *Journal of the Royal Statistical Society B* 57, 691-704.
#' @examples
#' w <- response_weights(airquality, Ozone ~ Temp + factor(Month))
#' w
#' weighted_glm(Ozone ~ Wind, airquality, weights = w)
#' @export
response_weights <- function(
  data,
  formula,
  ...,
  method = "logistic",
  design = NULL,
  stabilise = FALSE,
  trim = NULL
) {
  check_unused(...)
  data <- check_data(data)
  check_formula(formula, TRUE, "income ~ age + sex")
  response <- find_response(formula, data)
  others <- if (identical(formula[[2]], quote(.))) {
    data
  } else {
    data[setdiff(seq_along(data), response$columns)]
  }
  terms <- stats::terms(
    formula[-2],
    data = if (length(others)) plain_frame(named_columns(others)) else data
  )
  frame <- frame_of(terms, blank_columns(data, all.vars(terms)), nrow(data), "formula")
  check_known(
    frame,
    function(row) paste("in row", row),
    "Take it out of the formula, or impute it first."
  )
  seen <- response$seen
  classes <- check_choice(method, c("logistic", "classes")) == "classes"
  model <- if (classes) {
    class_model(frame, seen)
  } else {
    staying_model(frame, seen, function(row) paste("row", row))
  }
  factors <- seen / model$chance * if (check_flag(stabilise)) mean(seen) else 1
  estimated <- list(
    gradient = if (classes) -1 / model$chance else (model$chance - 1) * model$x,
    influence = if (classes) model$influence else model$scores %*% model$covariance,
    class = model$class,
    unit = seq_along(seen),
    row_names = attr(data, "row.names"),
    fingerprint = blank_columns(data, c(all.vars(terms), working_names(data)[response$columns]))
  )
  design <- sampling_weights(rlang::enquo(design), data, "design")
  result <- new_weights(factors, model$chance, trim, design, estimated, seq_along(seen))
  what <- sprintf(
    "Response weights for %s, from %s",
    one_line(formula),
    if (classes) plural(max(model$class), "weighting class", "es") else "a logistic model"
  )
  finish_weights(
    result,
    what,
    model$table,
    balance_table(model$x, seen, design %||% 1, result$weights)
  )
}

# Which rows are `seen`, and the `columns` that say so.
find_response <- function(formula, data) {
  left <- rlang::new_quosure(formula[[2]], environment(formula))
  columns <- named_columns(data)
  given <- if (is.call(formula[[2]])) {
    tryCatch(rlang::eval_tidy(left, blank_columns(data, all.vars(left))), error = function(error) {
      NULL
    })
  }
  if (is.logical(given) && length(given) == nrow(data)) {
    picked <- which(names(columns) %in% all.vars(left))
    seen <- bare(given) %in% TRUE
  } else {
    picked <- pick_columns(left, columns, one_line(formula))
    seen <- replace(rep(TRUE, nrow(data)), unlist(lapply(columns[picked], missing_rows)), FALSE)
    if (all(seen) && length(picked) == 1 && length(unique(columns[[picked]])) == 2) {
      name <- as_code(names(columns)[picked])
      refuse(
        "formula",
        c(
          "{.var {name}} has no gaps.",
          i = "If it says who responded, write {.code I({name} == 1)}, or the like."
        )
      )
    }
  }
  if (!any(seen)) {
    refuse("data", "No row has {.code {one_line(formula[[2]])}}, so there is none to weight.")
  }
  list(seen = seen, columns = picked)
}
