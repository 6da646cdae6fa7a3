#' Analyse every imputation
#'
#' Evaluates an expression in each completed data set, one at a time. Only the
#' columns that it uses are filled in. For a function that needs a data frame, the
#' whole completed data set is `.data`.
#'
#' An analysis that draws random numbers gets a seed for each imputation from R's generator, so
#' [set.seed()] makes it repeatable, on workers too.
#'
#' @param data A result of [impute()].
#' @param expr An analysis that names the columns directly, without a `data`
#'   argument. A formula in it may be written out or kept in a variable.
#' @param ... Must be empty.
#' @param future Fit on the workers of your `future::plan()`; see [workers].
#' @returns An object of class `lacuna_mira`, for [pool()]. The results are in
#'   its element `analyses`. It is also a `mira` object for the mice package.
#' @examples
#' imp <- impute(airquality, seed = 1)
#' fits <- with(imp, lm(Ozone ~ Wind + Temp))
#' fits$analyses[[1]]
#' pool(fits)
#' pool(with(imp, lm(Ozone ~ ., data = .data)))
#' @export
with.lacuna_mids <- function(data, expr, ..., future = FALSE) {
  check_unused(...)
  expr <- substitute(expr)
  caller <- parent.frame()
  names <- working_names(data$data)
  imputed <- names[cell_counts(data) > 0]
  check_own_data(expr, c(names, assigned_names(expr)), imputed, caller)
  analysis <- list(expr = expr, caller = caller, formulas = stored_formulas(expr, names, caller))
  analysis$seeds <- next_seeds(data$m)
  fits <- if (check_future(future)) {
    analyse_on_workers(data, analysis)
  } else {
    analyse_share(seq_len(data$m), data, analysis)
  }
  if (fits$random) {
    some_seed(NULL)
  }
  structure(
    list(call = match.call(), call1 = data$call, nmis = data$nmis, analyses = fits$analyses),
    class = c("lacuna_mira", "mira")
  )
}

# The `analyses` of some imputations, and whether any was `random`.
analyse_share <- function(numbers, data, analysis) {
  source <- column_source(data)
  analyse <- function(number) {
    with_seed(analysis$seeds[number], {
      before <- globalenv()[[".Random.seed"]]
      list(analyse_one(source, number, analysis), !identical(globalenv()[[".Random.seed"]], before))
    })
  }
  results <- lapply(numbers, analyse)
  list(analyses = lapply(results, `[[`, 1), random = any(vapply(results, `[[`, NA, 2)))
}

analyse_one <- function(source, number, analysis) {
  # A model looks for its variables where its formula was made.
  rehome <- function(formula) {
    if (rlang::is_bare_list(formula)) {
      return(lapply(formula, function(x) if (holds_formula(x)) rehome(x) else x))
    }
    home <- environment(formula) %||% analysis$caller
    `environment<-`(formula, completed_env(source, number, home))
  }
  env <- list2env(lapply(analysis$formulas, rehome), completed_env(source, number, analysis$caller))
  result <- withCallingHandlers(eval(analysis$expr, env), error = function(error) {
    refuse("with", "The analysis failed on imputation {number}.", parent = error)
  })
  check_columns_read(result, source)
}

# Of the caller's frame and the formulas', the workers get only what the analysis names.
analyse_on_workers <- function(data, analysis) {
  objects <- list()
  detached <- function(expr, env) {
    stored <- store_rules(rlang::new_quosure(expr, env %||% analysis$caller), names(data$data))
    objects <<- c(objects, stored$objects)
    rlang::quo_get_env(restore_rules(stored))
  }
  detach_formula <- function(x) {
    `environment<-`(x, detached(as.call(c(quote(list), as.list(x)[-1])), environment(x)))
  }
  analysis$formulas <- rapply(analysis$formulas, detach_formula, "formula", how = "replace")
  analysis$caller <- detached(analysis$expr, analysis$caller)
  list2env(analysis$formulas, analysis$caller)
  shares <- shares_of(seq_len(data$m))
  values <- on_workers("analyse_share", shares, list(data, analysis), objects)
  lost <- vapply(values, is_lost, NA)
  analyses <- do.call(c, lapply(values[!lost], `[[`, "analyses"))
  if (any(lost)) {
    names(analyses) <- unlist(shares[!lost])
    what <- say("the fit{?s} of imputation{?s} {as.character(unlist(shares[lost]))}")
    refuse_lost(values, what, analyses, "It is a list of fits, named by imputation.")
  }
  list(analyses = analyses, random = any(vapply(values, `[[`, NA, "random")))
}

holds_formula <- function(x) {
  inherits(x, "formula") || (rlang::is_bare_list(x) && any(vapply(x, inherits, NA, "formula")))
}

stored_formulas <- function(expr, columns, caller) {
  names <- setdiff(all.vars(expr), c(columns, "...", "."))
  found <- lapply(names, function(name) tryCatch(get0(name, caller), error = function(error) NULL))
  Filter(holds_formula, rlang::set_names(found, names))
}

#' @export
print.lacuna_mira <- function(x, ...) {
  writeLines(c(
    sprintf("%s, on each of %s", one_line(x$call$expr), plural(length(x$analyses), "imputation")),
    "Combine them with pool(), or see each in $analyses."
  ))
  invisible(x)
}
