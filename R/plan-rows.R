# `groups`, `weights` and `where`: which rows belong together, count, and are filled.

# The `rows` and the `label` of each group, in the order in which they first occur, and
# the group `of` each row.
find_groups <- function(variables, names) {
  by <- variables[match(names, variable_names(variables))]
  for (variable in by) {
    rows <- sort(c(variable$gaps, variable$absent))
    if (length(rows)) {
      refuse(
        "groups",
        c(
          "{.var {variable$name}} defines the groups, and is missing in row {rows[1]}.",
          i = "Give those rows a group of their own, or use the column as a predictor instead."
        )
      )
    }
  }
  keys <- rlang::set_names(lapply(by, function(x) comparable(x$column)), seq_along(by))
  of <- as.vector(vctrs::vec_group_id(vctrs::new_data_frame(keys)))
  rows <- unname(split(seq_along(of), of))
  firsts <- vapply(rows, `[`, 0L, 1)
  labels <- lapply(by, function(x) paste(x$name, "=", as.character(take_rows(x$column, firsts))))
  list(of = of, rows = rows, label = do.call(paste, c(labels, sep = ", ")))
}

# As a logical matrix of the data's shape. Columns that it does not name are as usual.
check_where <- function(where, data) {
  if (is.null(where)) {
    return(NULL)
  }
  cells <- if (is.data.frame(where) || is.matrix(where)) as.matrix(where)
  whole <- identical(colnames(cells) %||% names(data), names(data)) && NCOL(cells) == ncol(data)
  places <- if (whole) seq_along(data) else match(colnames(cells) %||% NA, names(data))
  binary <- !is.character(cells) && all(cells %in% 0:1)
  if (NROW(cells) != nrow(data) || anyNA(places) || !binary) {
    refuse(
      "argument",
      c(
        "{.arg where} must be a logical matrix with the rows and columns of {.arg data}.",
        i = "Start from {.code is.na(data)}, and change the cells that should differ."
      )
    )
  }
  usual <- function(column) seq_len(nrow(data)) %in% missing_rows(column)
  all <- matrix(vapply(frame_columns(data), usual, logical(nrow(data))), nrow(data))
  all[, places] <- cells == 1
  all
}

# A function that gives the plan for one group. Every list of rows is divided among them just once.
group_planner <- function(plan) {
  rows <- plan$groups$rows
  places <- replace(integer(plan$rows), unlist(rows), sequence(lengths(rows)))
  divide <- function(x) {
    sets <- intersect(c("gaps", "absent", "unfitted", "restricted", "untrained"), names(x))
    parts <- lapply(x[sets], function(set) by_group(places[set], set, plan))
    c(parts, if (!is.null(x$rough)) list(rough = by_group(x$rough, x$gaps, plan)))
  }
  divided <- lapply(plan$variables, divide)
  function(k) plan_of_rows(plan, rows[[k]], lapply(divided, lapply, `[[`, k))
}

# The `values` of some `rows`, for each group.
by_group <- function(values, rows, plan) {
  labels <- as.character(seq_along(plan$groups$rows))
  unname(split(values, structure(plan$groups$of[rows], levels = labels, class = "factor")))
}

# `own` has the fields of each variable that are already those of the `rows`.
plan_of_rows <- function(plan, rows, own) {
  narrow <- function(x, own) {
    x[names(own)] <- own
    x$column <- if (!is.null(x$column)) take_rows(x$column, rows)
    x$fixed <- lapply(x$fixed, take_rows, rows)
    x$numbers <- lapply(x$numbers, `[`, rows)
    x$odds <- lapply(x$odds, `[`, rows)
    x
  }
  plan$variables <- Map(narrow, plan$variables, own)
  plan$clusters <- lapply(plan$clusters, clusters_of_rows, rows)
  plan$weights <- plan$weights[rows]
  plan$origin <- plan$origin[rows]
  plan$frozen <- sum(rows <= plan$frozen)
  plan$rows <- length(rows)
  plan
}

# Every model needs two rows to learn from, in each group in which it has gaps.
check_fitted_rows <- function(plan) {
  group <- plan$groups$of %||% rep(1L, plan$rows)
  narrowed <- !is.null(plan$groups) || !is.null(plan$weights)
  problem <- function(variable) {
    if (!narrowed && is.null(variable$unfitted) && is.null(variable$rough)) {
      return(NULL)
    }
    rows <- setdiff(which(!is.na(rough_numbers(variable))), variable$unfitted)
    rows <- if (is.null(plan$weights)) rows else rows[plan$weights[rows] > 0]
    short <- intersect(group[variable$gaps], which(tabulate(group[rows], max(group)) < 2))
    if (length(short)) fitted_rows_problem(variable, plan$groups$label[short])
  }
  problems <- unlist(lapply(plan$variables[step_targets(plan$steps)], problem))
  if (length(problems)) {
    remedy <- if (is.null(plan$groups)) "Change the rule" else "Merge small groups"
    refuse(
      "rows",
      c(
        "Some gaps have fewer than two rows to learn from.",
        as_bullets(problems, "x"),
        i = "{remedy}, or name the column in {.fn leave}."
      )
    )
  }
}

fitted_rows_problem <- function(variable, groups) {
  paste0(
    say("{.var {variable$name}} has too few observed values"),
    if (!is.null(variable$rough)) " or intervals",
    if (!is.null(variable$controls$when)) " inside its condition",
    if (length(variable$partners)) " beside the columns that share its donor",
    if (length(groups)) paste0(" where ", paste(utils::head(groups, 5), collapse = "; ")),
    "."
  )
}

# In a group, such an expression could mean the group's rows or all of them.
check_grouped <- function(plan) {
  across <- Find(function(x) !x$by_row && is.null(x$in_groups), plan$variables[plan$computed])
  if (!is.null(plan$groups) && !is.null(across)) {
    refuse(
      "groups",
      c(
        "{.var {across$name}} is random, or looks across the rows of an imputed column.",
        i = "With {.arg groups}, compute it afterwards, or write its constants as numbers."
      )
    )
  }
}
