#' Impute several columns from one multivariate normal model
#'
#' The columns on the left are jointly normal, given the predictors on the right. They
#' are imputed together by data augmentation, starting from the EM estimate (Schafer 1997),
#' as by Stata's `mi impute mvn` and SAS's PROC MI. Write `everything() ~ 1` for the whole
#' data set. Complete columns on the left serve as predictors, and columns without a rule are
#' imputed by chained equations around the joint model.
#'
#' @section Categories:
#' A binary or ordered column is a latent normal variable cut into its categories, and a
#' nominal one has a latent variable for each category but the commonest. Draws are then
#' legal values, without the bias of rounding.
#'
#' With `latent = FALSE`, numbers are taken as they are, so 0/1 indicators come back as
#' fractions, as in Stata. A factor, text or logical column cannot hold those. It enters as
#' indicators and comes back as the category with the highest, which is biased for rare ones.
#'
#' @section Steps:
#' Where the predictors are complete, all imputations share one burn-in. Each then takes
#' `spacing` steps of its own. By default that is enough to leave an autocorrelation of 0.01 at
#' EM's rate of convergence, with more for latent variables: at least 5, and at most 300 to
#' 3,000 by the size of the data. [events()] says if that is too few. The burn-in is twice as long;
#' with latent variables or overdispersed starts it is three times, and at least 100.
#'
#' Where a predictor is imputed, each chain has its own burn-in, and takes `spacing` steps in every
#' sweep, by default a tenth as many.
#'
#' @section Priors:
#' The prior is flat in the coefficients. For the covariance it is Jeffreys' by default, as in
#' SAS. It can be uniform, which is Stata's default, but inflates variances where there are many
#' columns; or Schafer's ridge, which counts as `ridge` more rows that have the observed
#' variances and no association.
#'
#' A singular covariance never stops the run. A ridge is added, and recorded as an event, where
#' columns are collinear, two are hardly ever observed together, a predictor does not vary where a
#' column is observed, or there are no more observed values than columns. The default prior also
#' gets one below three rows for each column. See [lacuna-methods].
#'
#' @section Traces:
#' The result's element `joint` has an entry for each joint model, with EM's `rate`, the `ridge`,
#' `burnin` and `spacing`, and a `trace`: a table with a row for each step of each imputation,
#' the first of which holds the shared burn-in. It has the worst linear function of the
#' parameters, and with `keep_models = TRUE` every coefficient and covariance.
#'
#' `impute(m = 0)` only traces. It runs one chain, by default for 1,000 steps, and returns
#' that element with every parameter. [plot()][plot.lacuna_mids] shows traces and
#' autocorrelations.
#'
#' @inheritParams by_normal
#' @param lower,upper Bounds as in [rules], for all the columns, or for some by name, as in
#'   `list(age = 18, income = 0)`. They truncate the draw, and the fit ignores them.
#' @param transform,inverse,round As for [by_normal()], for all columns that are not
#'   categories. `transform` and `inverse` can be lists by name too.
#' @param latent Whether categories are modelled through latent variables.
#' @param prior `"uniform"`, `"jeffreys"` or `"ridge"`; see below for the default.
#' @param ridge How many rows the ridge prior is worth; by default 1. Giving it chooses that prior.
#' @param burnin,spacing Numbers of steps.
#' @param overdispersed Start each chain from its own draw, twice as spread as the posterior or
#'   more, and give it its own burn-in. Traces that then meet show convergence.
#' @inherit rules return
#' @seealso [em_normal()] for the estimate itself.
#' @references Schafer JL (1997). *Analysis of Incomplete Multivariate Data*. Chapman and Hall.
#' @examples
#' imp <- impute(airquality, by_joint_normal(c(Ozone, Solar.R) ~ ., lower = 0), seed = 1)
#' pool(with(imp, lm(Ozone ~ Solar.R + Wind)))
#' imp$joint
#'
#' traced <- impute(airquality, by_joint_normal(c(Ozone, Solar.R) ~ Temp), m = 0, seed = 1)
#' head(traced[[1]]$trace)
#' @export
by_joint_normal <- function(
  formula,
  ...,
  when = NULL,
  otherwise = NULL,
  lower = NULL,
  upper = NULL,
  transform = NULL,
  inverse = NULL,
  round = FALSE,
  latent = TRUE,
  prior = NULL,
  ridge = NULL,
  burnin = NULL,
  spacing = NULL,
  overdispersed = FALSE
) {
  check_unused(...)
  scale <- function(name) new_scale(transform[[name]], own_entry(inverse, name), round)
  rule <- method_rule(
    "joint_normal",
    scale = new_scale(if (!is.list(transform)) transform, if (!is.list(transform)) inverse, round),
    scales = if (is.list(transform)) lapply(rlang::set_names(rlang::names2(transform)), scale),
    latent = check_flag(latent),
    named_prior = joint_prior(prior, ridge),
    ridge = check_ridge(ridge) %||% 1,
    burnin = if (!is.null(burnin)) check_whole(burnin, 0),
    spacing = if (!is.null(spacing)) check_whole(spacing, 1),
    overdispersed = check_flag(overdispersed)
  )
  bounds <- intersect(c("lower", "upper"), names(rule$controls))
  rule$own_bounds <- Filter(length, lapply(rule$controls[bounds], bounds_by_name))
  rule$controls[names(rule$own_bounds)] <- NULL
  rule
}

own_entry <- function(x, name) if (is.list(x)) x[[name]] else x

joint_prior <- function(prior, ridge) {
  if (is.null(prior)) {
    return(if (is.null(ridge)) "default" else "ridge")
  }
  if (check_choice(prior, c("uniform", "jeffreys", "ridge")) != "ridge" && !is.null(ridge)) {
    refuse("argument", "{.arg ridge} is for {.code prior = \"ridge\"}. Remove one of them.")
  }
  prior
}

check_ridge <- function(ridge) {
  if (!is.null(ridge) && (!is_number(ridge) || ridge <= 0 || ridge > 1e9)) {
    refuse("argument", "{.arg ridge} must be one positive number of rows, such as 1.")
  }
  if (!is.null(ridge)) as.double(ridge)
}

# The quosures in `list(a = 0, b = age)`, or in a variable that holds such values.
bounds_by_name <- function(quosure) {
  expr <- rlang::quo_get_expr(quosure)
  entries <- if (rlang::is_call(expr, c("list", "c"))) {
    as.list(expr)[-1]
  } else if (!is.call(expr)) {
    tryCatch(rlang::eval_tidy(quosure), error = function(error) NULL)
  }
  if (is.vector(entries) && rlang::is_named(entries)) {
    lapply(entries, rlang::new_quosure, rlang::quo_get_env(quosure))
  }
}
