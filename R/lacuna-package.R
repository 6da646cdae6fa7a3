#' @keywords internal
#' @useDynLib lacuna, .registration = TRUE
#' @importFrom rlang %||% .data
#' @importFrom stats anova coef confint logLik model.frame nobs predict sigma vcov weights
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance
