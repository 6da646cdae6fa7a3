# What `select_predictors()` and `waves()` make of the default predictors.
#
# Returns the `variables`, with any components added; `dot`, the default
# predictors; `allowed`, for each column those of them that its model may use, or
# `NULL` for all; and each column's `wave`.
narrow_predictors <- function(variables, rules, columns) {
  dot <- which(is.na(vapply(variables, `[[`, "", "unused")))
  targets <- which(variable_roles(variables) == "impute")
  narrowed <- list(variables = variables, dot = dot, allowed = vector("list", length(columns)))
  waves <- only_rule(rules, "waves")
  if (!is.null(waves)) {
    narrowed$wave <- wave <- wave_numbers(waves, columns)
    near <- function(own) setdiff(dot, which(abs(wave - own) > waves$window))
    narrowed$allowed[targets] <- lapply(wave[targets], near)
  }
  selection <- only_rule(rules, "select")
  if (is.null(selection)) narrowed else select_each(narrowed, selection, targets, columns)
}

only_rule <- function(rules, role) {
  rules <- Filter(function(rule) rule$role == role, rules)
  if (length(rules) > 1) {
    refuse("rule", "{.code {rules[[1]]$label}} and {.code {rules[[2]]$label}} cannot be combined.")
  }
  if (length(rules)) rules[[1]]
}

# Each column's wave, counted from one, or `NA`.
wave_numbers <- function(rule, columns) {
  if (length(rule$waves) == 0) {
    return(waves_by_name(names(columns), rule$pattern))
  }
  picked <- lapply(rule$waves, pick_columns, columns, rule$label)
  all <- unlist(picked)
  if (anyDuplicated(all)) {
    refuse("rule", "{.var {names(columns)[all[anyDuplicated(all)]]}} is in two waves.")
  }
  rep(seq_along(picked), lengths(picked))[match(seq_along(columns), all)]
}

waves_by_name <- function(names, pattern) {
  found <- regexec(pattern, names)
  times <- suppressWarnings(as.double(vapply(regmatches(names, found), `[`, "", 2)))
  stems <- replace(sub(pattern, "", names), is.na(times), NA)
  times[!stems %in% stems[duplicated(stems)]] <- NA
  if (length(unique(stats::na.omit(times))) < 2) {
    refuse(
      "rule",
      c(
        "{.fn waves} found no repeated measures by the pattern {.val {pattern}}.",
        i = "List each wave's columns, as in {.code waves(ends_with(\"_a\"), ends_with(\"_b\"))}."
      )
    )
  }
  match(times, sort(unique(times)))
}

select_each <- function(narrowed, rule, targets, columns) {
  variables <- narrowed$variables
  keep <- pick_columns(rule$keep, columns, rule$label, optional = TRUE)
  auxiliary <- if (rule$by == "components") auxiliary_columns(rule, narrowed, keep, columns)
  chosen_for <- if (is.null(auxiliary)) targets else intersect(targets, auxiliary)
  if (!is.null(auxiliary)) {
    keep <- setdiff(narrowed$dot, auxiliary)
    narrowed <- add_components(narrowed, auxiliary, rule$components, setdiff(targets, auxiliary))
  }
  pool <- union(narrowed$dot[narrowed$dot <= length(columns)], chosen_for)
  relations <- if (length(chosen_for)) pairwise_relations(variables, pool)
  choose <- if (rule$by == "stepwise") choose_stepwise else choose_correlated
  sources <- lapply(variables, `[[`, "sources")
  dependent <- split(rep(seq_along(sources), lengths(sources)), unlist(sources))
  for (target in chosen_for) {
    open <- intersect(narrowed$allowed[[target]] %||% narrowed$dot, pool)
    open <- setdiff(open, dependent[[as.character(target)]])
    kept <- intersect(open, keep)
    narrowed$allowed[[target]] <- c(
      keep,
      choose(relations, target, setdiff(open, kept), kept, rule)
    )
  }
  narrowed
}
