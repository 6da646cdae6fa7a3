# The clusters that rules name. Each of a plan's `clusters` has a `name`, the expressions that it
# is `by`, the cluster `of` each row and their `count`. A rule's levels each have the number of
# their `clusters` and their `slopes`.

cluster_columns <- function(rules) {
  by <- unlist(lapply(rules, function(rule) lapply(rule$bars, `[[`, "by")))
  unique(unlist(lapply(by, names_used)))
}

# Labels are carried along, whatever rule picks them.
leave_labels <- function(ruling, labels, names) {
  derived <- vapply(ruling, function(rule) identical(rule$role, "derive"), NA)
  replace(ruling, names %in% labels & !derived, list(list(role = "leave")))
}

# From the innermost.
enter_levels <- function(book, rule) {
  numbers <- vapply(rule$bars, function(bar) enter_clusters(book, bar$by), 0L)
  level <- function(number) {
    list(clusters = number, slopes = lapply(rule$bars[numbers == number], `[[`, "slopes"))
  }
  numbers_in_order <- unique(numbers[order(-vapply(book$clusters[numbers], `[[`, 0L, "count"))])
  for (k in seq_along(numbers_in_order[-1])) {
    check_nested(book$clusters[numbers_in_order[k + 0:1]], rule)
  }
  lapply(numbers_in_order, level)
}

enter_clusters <- function(book, by) {
  labels <- lapply(by, cluster_labels, book)
  of <- vctrs::vec_group_id(plain_frame(rlang::set_names(labels, seq_along(labels))))
  name <- paste(vapply(by, function(x) one_line(rlang::quo_squash(x)), ""), collapse = ":")
  clusters <- list(
    name = name,
    by = lapply(by, rlang::quo_squash),
    of = as.vector(of),
    count = attr(of, "n"),
    columns = names_used_by(by, book)
  )
  known <- Position(function(x) identical(x$of, clusters$of), book$clusters)
  if (is.na(known)) {
    book$clusters <- c(book$clusters, list(clusters))
  }
  if (is.na(known)) length(book$clusters) else known
}

names_used_by <- function(quosures, book) {
  which(book$names %in% unlist(lapply(quosures, names_used)))
}

cluster_labels <- function(quosure, book) {
  if (rlang::quo_is_symbol(quosure)) {
    enter_variable(book, quosure)
  }
  inputs <- book$variables[names_used_by(list(quosure), book)]
  variable <- list(name = one_line(rlang::quo_squash(quosure)), quosure = quosure)
  labels <- evaluate_rows(variable, variable_columns(inputs), book$rows, 1)
  rows <- c(unlist(lapply(inputs, function(x) c(x$gaps, x$absent))), missing_rows(labels))
  if (length(rows)) {
    refuse(
      "clusters",
      c(
        "{.var {variable$name}} defines the clusters, and is missing in row {min(rows)}.",
        i = "Fill in those labels, give each such row a label of its own, or drop the rows."
      )
    )
  }
  if (is.character(labels)) {
    check_label_twins(labels, variable$name)
  }
  labels
}

check_label_twins <- function(labels, name) {
  text <- list(kind = "text", labels = unique(bare(labels)))
  twins <- near_twins(list(codec = text, unused = NA))
  if (!is.null(twins)) {
    refuse("clusters", as_bullets(paste(say("{.var {name}}"), twins), ""), columns = name)
  }
}

check_nested <- function(pair, rule) {
  inner <- pair[[1]]
  outer <- pair[[2]]
  if (!is_constant_in(outer$of, inner)) {
    refuse(
      "clusters",
      c(
        "In {.code {rule$label}}, {.var {inner$name}} and {.var {outer$name}} are not nested.",
        i = "If labels repeat, as classes' do in each school, write {.code (1 | school/class)}.",
        i = "If the two are crossed, put {.code factor({outer$name})} among the predictors."
      )
    )
  }
}

clusters_of_rows <- function(clusters, rows) {
  of <- vctrs::vec_group_id(clusters$of[rows])
  replace(clusters, c("of", "count"), list(as.vector(of), attr(of, "n")))
}
