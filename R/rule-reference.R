#' Reference-based imputation for a trial
#'
#' Imputes a continuous outcome after patients leave a trial, under an assumption about what their
#' means would then have been (Carpenter, Roger and Kenward 2013).
#'
#' | `assumption` | After a patient's last observed visit, the mean is |
#' |---|---|
#' | `"mar"` | that of their own arm: missing at random. |
#' | `"jump"` | that of the reference arm: jump to reference. |
#' | `"copy_reference"` | that of the reference arm, as it is taken to have been before too. |
#' | `"copy_increments"` | their own at that visit, changing as the reference arm's does. |
#' | `"last_mean"` | their own at that visit, carried forward, in the reference arm too. |
#'
#' `"j2r"`, `"cr"`, `"cir"` and `"lmcf"` mean the last four. Gaps before the last observed visit are
#' missing at random. With one seed, all assumptions share their random numbers.
#'
#' The model is normal with one unstructured covariance for all arms, and is fitted to all observed
#' values by data augmentation under Jeffreys' prior. After a burn-in of 600 steps, each imputation
#' takes as many as leave an autocorrelation of 0.01. Rubin's rules give intervals that are wider
#' than the repeated-sampling variance needs, but for `"mar"`. That is by design: they keep the
#' share of information that is lost (Cro, Carpenter and Kenward 2019).
#'
#' @section Long and wide data:
#' For long data, give `id` and `time`, and write the model for all visits, as in
#' `change ~ sex + baseline * visit + arm * visit`. The planned visits are all values of `time`. A
#' missed one may be an absent row; it is then added at the end, with the columns that are constant
#' within patients or within visits. Columns without a rule are left as they are.
#'
#' For wide data, put the visits' columns on the left in their order, as in `c(y1, y2, y3) ~
#' baseline + arm`. Each visit has its own coefficients.
#'
#' The predictors must be complete. `groups`, `weights`, [impute_new()] and redrawing observed cells
#' are refused.
#'
#' @param formula The outcome on the left, and its predictors, among them the arm, on the right.
#' @param ... Must be empty.
#' @param arm The column of the randomised arm.
#' @param reference Its reference value, such as `"placebo"`.
#' @param assumption One of those below, or an expression of the columns that gives one for each
#'   patient.
#' @param id,time For long data, the columns of the patient and of the planned visit.
#' @param delta Added to every imputed value: a number or an expression of the columns, as in
#'   [rules].
#' @inherit rules return
#' @references Carpenter JR, Roger JH, Kenward MG (2013). Analysis of longitudinal trials with
#'   protocol deviation: a framework for relevant, accessible assumptions, and inference via
#'   multiple imputation. *Journal of Biopharmaceutical Statistics* 23, 1352-1371.
#'
#'   Cro S, Carpenter JR, Kenward MG (2019). Information-anchored sensitivity analysis: theory and
#'   application. *Journal of the Royal Statistical Society A* 182, 623-645.
#' @seealso [tipping_point()]
#' @examples
#' chicks <- subset(as.data.frame(ChickWeight), Time %in% c(6, 12, 18, 21))
#' rule <- by_reference(
#'   weight ~ Diet * factor(Time),
#'   id = Chick, time = Time, arm = Diet, reference = "1", assumption = "jump"
#' )
#' imp <- impute(chicks, rule, seed = 1)
#' pool_glm(imp, weight ~ Diet, subset = Time == 21)
#' @export
by_reference <- function(
  formula,
  ...,
  arm = NULL,
  reference = NULL,
  assumption = "jump",
  id = NULL,
  time = NULL,
  delta = NULL
) {
  check_unused(...)
  rule <- formula_rule(rule_formula(rlang::enquo(formula), "reference"), list(name = "reference"))
  rule$controls <- Filter(
    Negate(rlang::quo_is_null),
    list(delta = without_tilde(rlang::enquo(delta)))
  )
  rule$trial <- Filter(
    Negate(rlang::quo_is_null),
    as.list(rlang::enquos(arm = arm, assumption = assumption, id = id, time = time))
  )
  if (is.null(rule$trial$id) != is.null(rule$trial$time)) {
    refuse("argument", "Long data need both {.arg id} and {.arg time}, and wide data neither.")
  }
  if (
    !is.null(reference) && (!is.atomic(reference) || length(reference) != 1 || is.na(reference))
  ) {
    refuse("argument", "{.arg reference} must be one value of the arm, such as {.val placebo}.")
  }
  rule$trial$reference <- reference
  with_delta_options(rule, NULL, NULL)
}
