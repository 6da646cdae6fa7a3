# Columns that number patients, schools and the like, and that models read as plain numbers.

# A column that a formula names is there by the user's choice.
unmodelled_clusters <- function(plan, used = used_variables(plan)) {
  names <- variable_names(plan$variables)
  suspects <- intersect(which(is_named_like_unit(names)), used)
  if (length(suspects)) {
    chosen <- unlist(lapply(plan$setup$rules, function(rule) names_used(rule$predictors)))
    suspects <- suspects[!names[suspects] %in% chosen]
  }
  Filter(function(j) numbers_clusters(plan$variables[[j]]), suspects)
}

used_variables <- function(plan) {
  terms <- plan$terms[unique(unlist(lapply(plan$steps, `[[`, "terms")))]
  unique(unlist(lapply(terms, `[[`, "variables")))
}

# Ages, years and counts repeat just as labels do, so the name must agree.
is_named_like_unit <- function(names) {
  units <- paste0(
    "patient|subject|subj|participant|person|individual|respondent|pupil|student|animal|",
    "school|class|classroom|teacher|family|household|cluster|centre|center|site|clinic|hospital"
  )
  suffix <- "[._ ]?(id|no|nr|num|number|code)"
  pattern <- sprintf("^((%s)(%s)?|id(%s)?|(p|s|pat|pt|fam|hh|usubj)id)$", units, suffix, suffix)
  measures <- "(^|[._ ])(age|year|month|week|day|date|time|visit|wave)([._ ]|id$)"
  matches <- function(pattern) grepl(pattern, names, ignore.case = TRUE, useBytes = TRUE)
  (is_named_like_id(names) | matches(pattern)) & !matches(measures)
}

numbers_clusters <- function(variable) {
  codec <- variable$codec
  plain <- codec$kind == "number" && is.null(codec$classes)
  if (!plain || !variable$role %in% c("observed", "impute")) {
    return(FALSE)
  }
  values <- trained_numbers(variable)
  values <- values[!is.na(values)]
  count <- length(unique(values))
  # These also name years of schooling, a social class or a size, which are few and in no order.
  doubtful <- grepl("^(school|class|family|household)$", variable$name, ignore.case = TRUE)
  labels <- !doubtful || count > 30 || sum(diff(values) != 0) < count
  count >= 5 && count < length(values) && all(values == round(values)) && labels
}

cluster_advice <- function(name) {
  sprintf(
    "Add by_multilevel(y ~ . + (1 | %s)) for your outcome y, or else leave(%s).",
    as_code(name),
    as_code(name)
  )
}
