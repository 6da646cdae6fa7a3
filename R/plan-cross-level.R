# A covariate that is constant within clusters, and that the analysis model multiplies by one that
# is not. What the outcome says of it is then in each cluster's own slope, so that predicts it.

cross_level_step <- function(step, book) {
  analysis <- book$analysis
  rule <- book$variables[[step$target]]$rule
  by_default <- is.null(rule$predictors) || "." %in% names_used(rule$predictors)
  if (is.null(step$constant_in) || is.na(analysis$response["outcome"]) || !by_default) {
    return(step)
  }
  partners <- cross_level_partners(step, book)
  if (length(partners)) {
    term <- enter_terms(book, list(enter_slopes(partners, step$constant_in, book)), TRUE)$numbers
    step$terms <- c(step$terms, at_level(term, step$constant_in, book))
  }
  step
}

# The variables that multiply the target in each product, as far as they vary within its clusters.
cross_level_partners <- function(step, book) {
  own <- function(k) step$target %in% book$variables[[k]]$sources
  varies <- function(k) {
    !own(k) && !is_constant_variable(book$variables[[k]], book$clusters[[step$constant_in]], book)
  }
  products <- Filter(function(x) any(vapply(x, own, NA)), book$analysis$products)
  unique(Filter(length, lapply(products, Filter, f = varies)))
}

enter_slopes <- function(partners, clusters, book) {
  written <- function(k) term_expression(book$variables[[k]])
  outcome <- book$analysis$response[["outcome"]]
  expr <- rlang::call2(
    "cluster_slopes",
    written(outcome),
    !!!lapply(partners, function(factors) rlang::call2("list", !!!lapply(factors, written))),
    by = rlang::call2("list", !!!book$clusters[[clusters]]$by)
  )
  env <- rlang::env(book$analysis$env, cluster_slopes = cluster_slopes)
  number <- enter_variable(book, rlang::new_quosure(expr, env))
  label <- function(numbers) paste(variable_names(book$variables[numbers]), collapse = ":")
  name <- sprintf(
    "slopes of %s on %s",
    label(outcome),
    paste(lapply(partners, label), collapse = " + ")
  )
  book$variables[[number]][c("name", "in_groups")] <- list(name, TRUE)
  number
}

# Each of `...` lists the factors of a product. For each row, there are two columns for each of the
# products' own: its cluster's slope of `y` on that, and its part in the slope between clusters.
cluster_slopes <- function(y, ..., by) {
  of <- vctrs::vec_group_id(plain_frame(rlang::set_names(by, seq_along(by))))
  times <- function(a, b) do.call(cbind, lapply(seq_len(ncol(b)), function(j) a * b[, j]))
  products <- lapply(list(...), function(factors) Reduce(times, lapply(factors, product_columns)))
  all <- do.call(cbind, c(list(product_columns(y)[, 1]), products))
  known <- is.finite(rowSums(all))
  all[!known, ] <- 0
  sizes <- c(rowsum(known + 0, of))
  means <- rowsum(all, of) / pmax(sizes, 1)
  within <- (all - means[of, , drop = FALSE]) * known
  between <- sweep(means, 2, colSums(all) / max(sum(sizes), 1)) * (sizes > 0)
  slopes <- own_slopes(within[, 1], within[, -1, drop = FALSE], of)
  unname(cbind(slopes, between[, 1] * between[, -1, drop = FALSE])[of, , drop = FALSE])
}

# How far each cluster's slopes are from the common ones, by backfitting. Half an average cluster
# at the common slopes steadies them.
own_slopes <- function(y, x, of) {
  left <- stats::.lm.fit(x, y)$residuals
  squares <- rowsum(x^2, of)
  steadied <- sweep(squares, 2, pmax(colMeans(squares) / 2, .Machine$double.xmin), "+")
  slopes <- 0 * squares
  for (k in rep(seq_len(ncol(x)), if (ncol(x) > 1) 4 else 1)) {
    left <- left + x[, k] * slopes[of, k]
    slopes[, k] <- rowsum(x[, k] * left, of) / steadied[, k]
    left <- left - x[, k] * slopes[of, k]
  }
  slopes
}

# Categories are indicators of all but the first.
product_columns <- function(x) {
  if (is.factor(x) || is.character(x)) {
    codes <- as.integer(factor(x))
    return(outer(codes, seq_len(max(codes, 2, na.rm = TRUE))[-1], "==") + 0)
  }
  matrix(as.double(bare(x)), NROW(x))
}
