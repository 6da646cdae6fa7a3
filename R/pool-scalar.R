#' @rdname pool_transform
#' @order 2
#' @export
pool_scalar <- function(
  estimate,
  variance = NULL,
  ...,
  std.error = NULL, # nolint: object_name_linter.
  dfcom = Inf,
  conf.level = 0.95 # nolint: object_name_linter.
) {
  check_unused(...)
  if (is.null(variance) == is.null(std.error)) {
    refuse("argument", "Give {.arg variance} or {.arg std.error}, and not both.")
  }
  numbers <- function(x) unlist(if (inherits(x, "mira")) x$analyses else x, use.names = FALSE)
  estimate <- numbers(estimate)
  spread <- numbers(variance %||% std.error)
  finite <- function(x) is.numeric(x) && all(is.finite(x))
  if (
    !finite(estimate) || !finite(spread) || length(spread) != length(estimate) || any(spread < 0)
  ) {
    refuse(
      "argument",
      "Give a finite estimate, and a variance of zero or more, for each imputation."
    )
  }
  check_poolable(length(estimate))
  variances <- if (is.null(variance)) spread^2 else spread
  pooled <- new_pooled(
    "estimate",
    as.double(estimate),
    as.double(variances),
    check_dfcom(dfcom, Inf)
  )
  table <- term_table(pooled, TRUE, conf.level, FALSE)
  costs <- variance_table(pooled)
  new_table(!!!table[-1], !!!costs[!names(costs) %in% names(table)])
}
