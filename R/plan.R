# Data and a `setup` (the rules and other choices of `impute()`) become one plan:
#
# * `data`: the data as the sampler has them, with any derived columns added.
# * `variables`: the columns of `data`, then the conditions, bounds and the
#   expressions found in formulas.
# * `terms`: the products of variables that models use.
# * `steps`: what to impute, by which method and from which terms, in order.
# * `computed`: the variables that R must compute as the chains run, in order.
# * `clusters`: see `plan-clusters.R`; `analysis`: see `plan-analysis.R`.
# * `groups` and `weights`: see `plan-rows.R`; `view` and `frozen`: see `plan-layout.R`.
plan_setup <- function(data, setup, new = NULL) {
  layout <- if (!is.null(new)) {
    new_rows_layout(data, new)
  } else if (!is.null(setup$where)) {
    where_layout(data, setup$where)
  }
  plan <- make_plan(layout$data %||% data, setup, nrow(data))
  plan$view <- layout$view
  plan$origin <- layout$view$origin %||% seq_len(plan$rows)
  plan$frozen <- if (is.null(new)) 0L else nrow(data)
  if (!is.null(setup$weights) || plan$rows > nrow(data)) {
    weights <- c(setup$weights %||% rep(1, nrow(data)), numeric(plan$rows - nrow(data)))
    plan$weights <- weights / max(weights, 1e-300)
  }
  check_fitted_rows(plan)
  check_grouped(plan)
  check_whole_clusters(plan)
  check_trial_rows(plan)
  plan
}

# Nothing is learnt from the rows after the first `trained`.
make_plan <- function(data, setup, trained) {
  columns <- named_columns(data)
  ruling <- assign_rules(setup$rules, columns[seq_len(setup$width)])
  # Columns that only the new rows have are carried along.
  ruling <- c(ruling, rep(list(list(role = "leave")), ncol(data) - setup$width))
  ruling <- leave_beside_trial(leave_interval_ends(ruling, names(columns)))
  labels <- cluster_columns(setup$rules)
  ruling <- if (length(labels)) leave_labels(ruling, labels, names(columns)) else ruling
  cells <- find_missing(columns, setup$keep_missing)
  untrained <- list(trained + seq_len(nrow(data) - trained))
  variables <- unname(Map(
    column_variable,
    columns,
    seq_along(columns),
    names(columns),
    ruling,
    cells,
    untrained
  ))
  groups <- if (length(setup$groups)) find_groups(variables, setup$groups)
  for (number in match(setup$groups, names(columns))) {
    variables[[number]]$unused <- "group"
  }
  check_columns(variables)
  variables <- add_dependents(variables, setup$rules, nrow(data))
  for (number in which(variable_names(variables) %in% labels)) {
    variables[[number]]$unused <- "cluster"
  }
  width <- sum(variable_roles(variables) != "control")
  models <- plan_models(variables, setup$rules, nrow(data), isTRUE(setup$indicators))
  plan <- list(
    data = stored_data(data, models$variables[seq_len(width)]),
    rows = nrow(data),
    setup = setup,
    variables = models$variables,
    terms = models$terms,
    steps = order_steps(models, setup$order),
    computed = computed_order(models$variables),
    codes = count_codes(columns, cells),
    groups = groups,
    clusters = models$clusters,
    analysis = models$analysis
  )
  plan$ready <- ready_after(plan)
  plan$one_pass <- takes_one_pass(plan)
  plan
}

check_data <- function(data, arg = "data") {
  if (is.matrix(data)) {
    data <- as.data.frame(data)
  }
  if (!is.data.frame(data)) {
    refuse("data", "{.arg {arg}} must be a data frame, not {.obj_type_friendly {data}}.")
  }
  if (nrow(data) == 0 || ncol(data) == 0) {
    refuse(
      "data",
      c(
        "{.arg {arg}} has no {if (ncol(data) == 0) 'columns' else 'rows'}.",
        i = "Check the step that read or filtered it."
      )
    )
  }
  data
}

# Names for rules and messages: a column without one is known by its place.
working_names <- function(data) {
  names <- rlang::names2(data)
  ifelse(nzchar(names), names, paste0("...", seq_along(names)))
}

named_columns <- function(data) rlang::set_names(frame_columns(data), working_names(data))

# For each column, its rule, or `NULL`. A rule also learns its own number.
assign_rules <- function(rules, columns) {
  ruling <- vector("list", length(columns))
  for (k in seq_along(rules)) {
    rule <- without_idle_delta(c(unclass(rules[[k]]), number = k), names(columns))
    for (j in rule_columns(rule, columns)) {
      if (!is.null(ruling[[j]])) {
        refuse_second_rule(names(columns)[j], ruling[[j]], rule)
      }
      ruling[[j]] <- rule
    }
  }
  ruling
}

refuse_second_rule <- function(name, first, second) {
  refuse(
    "rule",
    c(
      "{.var {name}} has two rules.",
      "*" = "{.code {first$label}}",
      "*" = "{.code {second$label}}",
      i = "Keep one, or take the column out of the wider one with {.code & !{as_code(name)}}."
    )
  )
}

rule_columns <- function(rule, columns) {
  switch(
    rule$role,
    derive = which(names(columns) %in% names(rule$definitions)),
    method = ,
    leave = pick_columns(rule$columns, columns, rule$label)
  )
}

pick_columns <- function(quosure, columns, label, optional = FALSE) {
  if (identical(rlang::quo_get_expr(quosure), quote(.))) {
    return(seq_along(columns))
  }
  picked <- tryCatch(
    tidyselect::eval_select(quosure, columns, allow_rename = FALSE, error_call = NULL),
    error = function(error) {
      refuse(
        "rule",
        c(
          "Cannot pick the columns of {.code {label}}.",
          i = if (is.character(error$i)) did_you_mean(error$i[1], names(columns))
        ),
        parent = error
      )
    }
  )
  if (length(picked) == 0 && !optional) {
    refuse("rule", c("{.code {label}} picks no column.", i = "Correct it or remove it."))
  }
  unname(picked)
}

# Blank cells become `NA`, so that whatever reads the stored data sees the gaps. So do
# those that a condition has already filled.
stored_data <- function(data, variables) {
  columns <- lapply(variables, function(x) fill_cells(x$column, c(x$blanks, x$filled), NA))
  added <- variable_names(variables)[-seq_along(data)]
  rebuild_frame(`names<-`(columns, c(names(data), added)), data)
}
