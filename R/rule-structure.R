#' Carry columns along, or compute them from others
#'
#' Rules for [impute()] that shape the run without imputing.
#'
#' `leave()` names columns that are neither imputed nor used as predictors.
#' They come back as they were, gaps included.
#'
#' `derive()` defines columns by R expressions of other columns, and keeps them
#' in step with their inputs as those are imputed. It creates a column that is
#' absent. In one that exists it fills only the gaps. A derived column is a
#' default predictor of every column but its own inputs, unless it has missing
#' or infinite values. Observed values that the formula does not give, beyond their
#' own rounding, are kept and reported. This serves for scale totals, and for
#' deducing a value from others, such as an item from its total.
#'
#' An expression sees whole, completed columns, so `x - mean(x)` works. It may
#' use other derived columns, in any order, and may draw random numbers, which
#' then follow the run's seed. It is tried twice before the run, on gaps filled
#' at random, to learn its type and levels. Within it, `pick()` gives a data frame of
#' the columns that it picks, as in `rowSums(pick(starts_with("item")))`.
#'
#' ggplot2 has a `derive()` too, which takes no arguments. Both work in either order of attaching:
#' `library(lacuna)` keeps ggplot2's off the search path, by [conflictRules()], and while ggplot2 is
#' attached an empty `derive()` calls it. If you have conflict rules of your own for ggplot2, and
#' get the error "unused argument", write `lacuna::derive()`.
#'
#' @param ... For `leave()`, columns, picked as
#'   [tidyselect][tidyselect::language] does. For `derive()`, `name = expression`
#'   pairs.
#' @returns A rule, for [impute()].
#' @examples
#' imp <- impute(
#'   airquality,
#'   leave(Day),
#'   derive(high = Ozone > 70, log_ozone = log(Ozone)),
#'   seed = 1
#' )
#' head(complete(imp))
#' @export
leave <- function(...) {
  columns <- rlang::enquos(...)
  if (length(columns) == 0 || any(nzchar(names(columns)))) {
    refuse("rule", "{.fn leave} takes columns and nothing else, as in {.code leave(id, remarks)}.")
  }
  new_rule("leave", columns = rlang::quo(c(!!!columns)), label = call_label("leave", columns))
}

#' @rdname leave
#' @export
derive <- function(...) {
  if (...length() == 0 && "package:ggplot2" %in% search() && ggplot2_has_derive()) {
    return(getExportedValue("ggplot2", "derive")())
  }
  definitions <- rlang::enquos(...)
  is_formula <- function(quosure) rlang::is_call(rlang::quo_get_expr(quosure), "~")
  if (
    length(definitions) == 0 ||
      !all(nzchar(names(definitions))) ||
      any(vapply(definitions, is_formula, NA))
  ) {
    refuse(
      "rule",
      "{.fn derive} takes named expressions, as in {.code derive(bmi = weight / height^2)}."
    )
  }
  new_rule("derive", definitions = definitions, label = call_label("derive", definitions))
}

call_label <- function(name, quosures) {
  one_line(as.call(c(as.name(name), lapply(quosures, rlang::quo_squash))))
}

new_rule <- function(role, ...) {
  structure(list(role = role, ...), class = "lacuna_rule")
}

#' @export
print.lacuna_rule <- function(x, ...) {
  writeLines(paste("<rule>", x$label))
  invisible(x)
}

# The rules in the unnamed dots of `impute()`.
collect_rules <- function(quosures) as_rules(lapply(lapply(quosures, unmasked), rlang::eval_tidy))

# ggplot2 exports a `derive()` too, which is never the one that is meant here.
unmasked <- function(quosure) {
  env <- rlang::quo_get_env(quosure)
  if (!is_from(get0("derive", env, mode = "function"), "ggplot2")) {
    return(quosure)
  }
  rlang::quo_set_env(quosure, rlang::env(env, derive = derive))
}

as_rules <- function(x) {
  if (inherits(x, "lacuna_rule")) {
    return(list(x))
  }
  if (rlang::is_formula(x, lhs = TRUE)) {
    return(list(formula_rule(x)))
  }
  if (!is.null(x) && !rlang::is_bare_list(x)) {
    refuse(
      "rule",
      c(
        "An unnamed argument must be a rule, not {.obj_type_friendly {x}}.",
        i = "Rules look like {.code by_pmm(x ~ .)} or {.code leave(id)}.",
        i = "Name all other arguments, as in {.code m = 20}."
      )
    )
  }
  unlist(lapply(unname(x), as_rules), recursive = FALSE)
}
