# A result keeps its rules, to carry on from. A quosure would bring along the whole
# frame that it was written in, so each is stored as its expression and the objects
# that this names. The result is then small, plain, and whole in a later session.
store_rules <- function(x, columns) {
  if (rlang::is_quosure(x)) {
    expr <- rlang::quo_get_expr(x)
    top <- topenv(rlang::quo_get_env(x))
    stored <- list(
      expr = if (length(inner_quosures(expr))) rlang::quo_squash(x) else expr,
      objects = named_objects(x, columns),
      top = if (isNamespace(top)) asNamespace(getNamespaceName(top)) else globalenv()
    )
    return(structure(stored, class = "lacuna_expression"))
  }
  if (rlang::is_bare_list(x) || inherits(x, c("lacuna_rule", "quosures"))) {
    x <- if (inherits(x, "quosures")) unclass(x) else x
    x[] <- lapply(x, store_rules, columns)
  }
  x
}

restore_rules <- function(x) {
  if (inherits(x, "lacuna_expression")) {
    return(rlang::new_quosure(x$expr, list2env(x$objects, parent = x$top)))
  }
  if (rlang::is_bare_list(x) || inherits(x, "lacuna_rule")) {
    x[] <- lapply(x, restore_rules)
  }
  x
}

# The user's own objects that a quosure, or one within it, names. Columns hide
# objects, but not functions.
named_objects <- function(quosure, columns) {
  expr <- rlang::quo_get_expr(quosure)
  names <- if (!identical(rlang::quo_get_env(quosure), baseenv())) unique(all.names(expr))
  hidden <- if (!".env" %in% names) columns
  find <- function(name) own_object(name, rlang::quo_get_env(quosure), name %in% hidden)
  found <- Filter(Negate(is.null), lapply(rlang::set_names(setdiff(as.character(names), "")), find))
  inner <- unlist(lapply(inner_quosures(expr), named_objects, columns), recursive = FALSE)
  c(inner, lapply(found[setdiff(names(found), names(inner))], `[[`, 1))
}

# The object in a list of one, or `NULL` if it belongs to a package or to nothing.
own_object <- function(name, env, only_function) {
  while (!isNamespace(env) && !identical(env, emptyenv()) && !identical(env, baseenv())) {
    if (exists(name, env, inherits = FALSE)) {
      found <- tryCatch(list(get(name, env)), error = function(error) NULL)
      return(if (!only_function || is.function(found[[1]])) found)
    }
    env <- if (identical(env, globalenv())) emptyenv() else parent.env(env)
  }
}

inner_quosures <- function(expr) {
  if (rlang::is_quosure(expr)) {
    return(list(expr))
  }
  if (!is.call(expr) || !"~" %in% all.names(expr)) {
    return(list())
  }
  unlist(lapply(unname(as.list(expr)), inner_quosures), recursive = FALSE) %||% list()
}

stored_setup <- function(plan) {
  replace(plan$setup, "rules", list(store_rules(plan$setup$rules, working_names(plan$data))))
}

restored_setup <- function(setup) replace(setup, "rules", list(restore_rules(setup$rules)))
