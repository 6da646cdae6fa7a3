# One fit's named estimates; their covariance, df and `outcomes` in the same order;
# which of them are `slopes`; and the `levels` of its factors.
fit_parts <- function(fit, number, vcov = NULL) {
  check_fitted(fit, number)
  parts <- tryCatch(model_parts(fit, vcov), error = function(error) {
    tidied <- if (is.null(vcov) && !inherits(error, "lacuna_error")) tidy_parts(fit)
    tidied %||%
      refuse(
        "pool",
        c(
          "Cannot pool imputation {number}, which gave {.obj_type_friendly {fit}}.",
          i = "Each analysis must be a model with {.fn coef} and {.fn vcov} methods, or a tidier.",
          i = "For a plain number and its variance, use {.fn pool_scalar}."
        ),
        parent = error
      )
  })
  variances <- diag(parts$covariance)
  unknown <- !is.finite(parts$estimate) | !is.finite(variances) | variances < 0
  if (any(unknown)) {
    refuse_unestimated(number, names(parts$estimate)[unknown])
  }
  parts$df <- rep_len(parts$df, length(parts$estimate))
  parts
}

refuse_unestimated <- function(number, terms) {
  refuse(
    "pool",
    c(
      "Imputation {number} could not estimate {.var {terms}}.",
      i = "Look for collinear terms or empty categories in the analysis model."
    )
  )
}

check_fitted <- function(fit, number) {
  if (is.null(fit) || inherits(fit, c("try-error", "error"))) {
    why <- if (!is.null(fit)) conditionMessage(attr(fit, "condition") %||% fit)
    refuse(
      "pool",
      c(
        "The analysis of imputation {number} failed.",
        x = if (!is.null(why)) "{why}",
        i = "Mend the model: leaving out the imputations that fail would bias the result."
      )
    )
  }
  stopped <- inherits(fit, c("polr", "multinom")) && fit$convergence != 0
  if (stopped || (inherits(fit, "glm") && isFALSE(fit[["converged"]]))) {
    refuse(
      "pool",
      c(
        "The model of imputation {number} did not converge.",
        i = "Allow it more iterations, or look for a category that predicts the outcome perfectly."
      )
    )
  }
  # It gives aliased terms arbitrary values, not `NA`.
  if (inherits(fit, "multinom") && fit$rank < length(fit$vcoefnames)) {
    refuse_unestimated(number, "every term")
  }
}

model_parts <- function(fit, vcov) {
  if (is.data.frame(fit) && !inherits(fit, "svyby")) {
    stop("A table needs the columns `estimate` and `std.error`.", call. = FALSE)
  }
  if (inherits(fit, "htest")) {
    return(t_test_parts(fit))
  }
  estimate <- fit_estimates(fit)
  covariance <- suppressMessages((vcov %||% fit_covariance)(fit))
  parts <- match_covariance(estimate, as.matrix(covariance), fit)
  terms <- names(parts$estimate)
  beside <- inherits(fit, c("polr", "survreg")) & seq_along(terms) > length(fit_slopes(fit))
  c(
    parts,
    list(
      df = complete_df(fit),
      slopes = !beside & !grepl("(Intercept)", terms, fixed = TRUE) & !is.null(fit_terms(fit)),
      outcomes = attr(estimate, "outcomes"),
      levels = fit_levels(fit)
    )
  )
}

fit_slopes <- function(fit) if (is.list(fit)) fit[["coefficients"]]

t_test_parts <- function(test) {
  if (is.null(test$stderr)) {
    stop("This test has no standard error.", call. = FALSE)
  }
  two <- length(test$estimate) == 2
  estimate <- if (two) c(difference = -unname(diff(test$estimate))) else test$estimate
  covariance <- matrix(test$stderr^2, 1, 1)
  list(estimate = estimate, covariance = covariance, df = unname(test$parameter), slopes = FALSE)
}

# A tidier gives no covariances, so they are unknown.
tidy_parts <- function(fit) {
  if (!is.object(fit)) {
    return(NULL)
  }
  requireNamespace("broom", quietly = TRUE)
  table <- if (is.data.frame(fit)) fit else tryCatch(generics::tidy(fit), error = function(e) NULL)
  if (!all(c("estimate", "std.error") %in% names(table)) || nrow(table) == 0) {
    return(NULL)
  }
  keys <- Filter(function(x) is.character(x) || is.factor(x), as.list(table))
  terms <- if (length(keys)) do.call(paste, c(unname(keys), sep = ":")) else seq_len(nrow(table))
  covariance <- matrix(NA_real_, nrow(table), nrow(table))
  diag(covariance) <- table[["std.error"]]^2
  estimate <- rlang::set_names(table[["estimate"]], make.unique(as.character(terms)))
  df <- table[["df"]] %||% complete_df(fit)
  list(
    estimate = estimate,
    covariance = covariance,
    df = replace(df, is.na(df), Inf),
    slopes = FALSE
  )
}

# Models written in S4 may have their methods on that system's generics only.
dispatch_s4 <- function(fit, name) {
  generic <- if (isS4(fit) && isNamespaceLoaded("stats4")) "stats4" else "stats"
  getExportedValue(generic, name)
}

fit_estimates <- function(fit) {
  if (inherits(fit, c("merMod", "lme"))) {
    return(getExportedValue("nlme", "fixef")(fit))
  }
  estimates <- dispatch_s4(fit, "coef")(fit)
  if (inherits(fit, "polr")) {
    return(c(estimates, fit$zeta))
  }
  if (inherits(fit, "survreg")) {
    scales <- setdiff(colnames(vcov(fit)), names(estimates))
    return(c(estimates, rlang::set_names(log(fit$scale)[seq_along(scales)], scales)))
  }
  if (!is.numeric(estimates) || length(estimates) == 0) {
    stop("It has no coefficients.", call. = FALSE)
  }
  if (is.matrix(estimates)) flatten_estimates(estimates, inherits(fit, "multinom")) else estimates
}

# A set of coefficients for each outcome, named `outcome:term` as `vcov()` has them.
flatten_estimates <- function(estimates, outcomes_in_rows) {
  if (outcomes_in_rows) {
    estimates <- t(estimates)
  }
  outcomes <- rep(colnames(estimates) %||% character(ncol(estimates)), each = nrow(estimates))
  names <- paste(outcomes, rownames(estimates), sep = ":")
  structure(c(estimates), names = names, outcomes = outcomes)
}

match_covariance <- function(estimate, covariance, fit) {
  terms <- names(estimate) %||% colnames(covariance) %||% as.character(seq_along(estimate))
  estimate <- rlang::set_names(as.double(estimate), make.unique(terms))
  if (identical(terms, colnames(covariance))) {
    return(list(estimate = estimate, covariance = covariance))
  }
  if (!anyDuplicated(terms) && all(terms %in% colnames(covariance))) {
    places <- match(terms, colnames(covariance))
  } else if (length(terms) == ncol(covariance)) {
    places <- seq_along(terms)
  } else if (anyNA(estimate)) {
    places <- rep(1L, length(terms))
  } else {
    refuse(
      "pool",
      "The {.fn coef} and {.fn vcov} of {.obj_type_friendly {fit}} do not have the same terms."
    )
  }
  list(estimate = estimate, covariance = covariance[places, places, drop = FALSE])
}

# Puts every fit's terms in the order of the first's. Averaging is wrong unless
# the terms mean the same in each.
align_fits <- function(parts) {
  first <- parts[[1]]
  terms <- names(first$estimate)
  align <- function(part, number) {
    own <- names(part$estimate)
    if (identical(own, terms) && identical(part$levels, first$levels)) {
      return(part)
    }
    odd <- c(setdiff(terms, own), setdiff(own, terms))
    if (length(odd) == 0) {
      odd <- names(first$levels)[
        !vapply(names(first$levels), function(x) identical(first$levels[[x]], part$levels[[x]]), NA)
      ]
    }
    if (length(odd)) {
      refuse(
        "pool",
        c(
          "The models for imputations 1 and {number} differ in {.var {odd}}.",
          i = "A category may be empty in some imputations. Merge it with another."
        )
      )
    }
    places <- match(terms, own)
    list(
      estimate = part$estimate[places],
      covariance = part$covariance[places, places],
      df = part$df[places]
    )
  }
  Map(align, parts, seq_along(parts))
}
