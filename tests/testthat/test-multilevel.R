intercepts <- by_multilevel(score ~ . + (1 | school))

# The share of a column's variance that lies between clusters, by the analysis of variance.
intraclass <- function(y, cluster) {
  squares <- anova(lm(as.double(y) ~ factor(cluster)))[["Mean Sq"]]
  size <- length(y) / length(unique(cluster))
  (squares[1] - squares[2]) / (squares[1] + (size - 1) * squares[2])
}

mean_over <- function(imp, f) rowMeans(rbind(sapply(complete(imp, "all"), f)))

varies_within <- function(y, cluster) any(tapply(y, cluster, function(x) length(unique(x))) > 1)

test_that("the fixed effects and their errors are lme4's", {
  skip_if_not_installed("lme4")
  data <- with_gaps(pupils(150), "score")
  rule <- by_multilevel(score ~ ses + size + (1 + ses | school), means = FALSE)
  models <- impute(data, rule, m = 40, seed = 1, keep_models = TRUE)$models
  fit <- coef(summary(lme4::lmer(score ~ ses + size + (1 + ses | school), data)))
  ours <- function(part) tapply(models[[part]], models$term, mean)[rownames(fit)]
  expect_lt(max(abs(ours("estimate") - fit[, 1]) / fit[, 2]), 0.05)
  expect_equal(c(ours("std.error")), fit[, 2], tolerance = 0.04)
})

test_that("draws have the mean and the spread of the exact predictive distribution", {
  skip_if_not_installed("lme4")
  data <- pupils(400, 5)
  data$score[c(1, 6:9, 11:15)] <- NA
  rule <- by_multilevel(score ~ ses + size + (1 | school), draw = "normal", means = FALSE)
  drawn <- as.matrix(impute(data, rule, m = 1500, seed = 1)$imp$score)
  fit <- lme4::lmer(score ~ ses + size + (1 | school), data)
  gaps <- data[is.na(data$score), ]
  between <- lme4::VarCorr(fit)$school[1]
  seen <- c(4, 1, 0)[gaps$school]
  sds <- sqrt(sigma(fit)^2 + 1 / (1 / between + seen / sigma(fit)^2))
  expect_lt(max(abs(rowMeans(drawn) - predict(fit, gaps, allow.new.levels = TRUE)) / sds), 0.1)
  expect_equal(unname(apply(drawn, 1, sd)), sds, tolerance = 0.04)
})

test_that("every kind of column keeps its intraclass correlation, which one level loses", {
  data <- pupils(200, 20)[c("school", "ses", "score")]
  columns <- list(
    data$score,
    data$score > 0,
    cut(data$score, c(-Inf, -1, 0, 1, Inf), ordered_result = TRUE),
    factor(ifelse(data$score > 0, "a", c("b", "c")))
  )
  for (column in columns) {
    shown <- function(d) {
      intraclass(
        if (is.factor(column) && !is.ordered(column)) d$score == "a" else d$score,
        d$school
      )
    }
    data$score <- column
    truth <- shown(data)
    gappy <- with_gaps(data, "score", 0.4)
    imp <- impute(gappy, intercepts, m = 5, seed = 1)
    expect_filled(imp, gappy)
    expect_equal(mean_over(imp, shown), truth, tolerance = 0.1)
    expect_lt(mean_over(impute(gappy, leave(school), m = 5, seed = 1), shown), 0.65 * truth)
  }
})

test_that("slopes keep their variance, whether the outcome or the covariate has the gaps", {
  data <- pupils(200, 30)
  spread <- function(d) {
    var(sapply(split(d, d$school), function(x) cov(x$ses, x$score) / var(x$ses)))
  }
  for (column in c("score", "ses")) {
    imp <- impute(
      with_gaps(data, column, 0.4),
      by_multilevel(score ~ . + (ses | school)),
      m = 5,
      seed = 1
    )
    expect_equal(mean_over(imp, spread), spread(data), tolerance = 0.1)
  }
})

test_that("cluster means let relations differ within and between clusters", {
  data <- pupils(300, 10)
  data$score <- 2 * ave(data$ses, data$school) - data$ses + withr::with_seed(2, rnorm(3000, 0, 0.3))
  truth <- data$score[data$school <= 50]
  data$score[data$school <= 50] <- NA
  error <- function(...) {
    rule <- by_multilevel(score ~ ses + (1 | school), ...)
    sd(rowMeans(impute(data, rule, m = 10, seed = 1)$imp$score) - truth)
  }
  expect_lt(error(), 0.35)
  expect_identical(error(means = ~ses), error())
  expect_gt(error(means = FALSE), 0.9)
})

test_that("a column that is constant within clusters is imputed once for each, by any method", {
  data <- pupils()
  data$kind <- c("state", "church", "private")[data$school %% 3 + 1]
  whole <- data
  data[data$school <= 10 | seq_len(900) %% 4 == 0, c("size", "kind")] <- NA
  data$score <- with_gaps(data)$score
  for (rule in list(
    NULL,
    by_normal(size ~ ., lower = -1),
    by_tree(size ~ .),
    size ~ ses + (1 | school)
  )) {
    imp <- impute(data, intercepts, rule, m = 3, seed = 1)
    expect_filled(imp, data)
    for (done in complete(imp, "all")) {
      expect_false(varies_within(done$size, done$school) || varies_within(done$kind, done$school))
      expect_identical(done[-(1:150), c("size", "kind")], whole[-(1:150), c("size", "kind")])
    }
    expect_gt(length(unique(unlist(imp$imp$size[1, ]))), 1)
  }
  expect_snapshot(imputation_plan(data, intercepts))
})

test_that("a value in each cluster's first row needs a word on what it is", {
  data <- pupils()
  data$size[duplicated(data$school)] <- NA
  expect_refusal(impute(data, intercepts), "clusters")
  done <- function(...) complete(impute(data, by_multilevel(size ~ . + (1 | school), ...), m = 1))
  expect_identical(done(constant = TRUE), pupils())
  expect_true(varies_within(done(constant = FALSE)$size, data$school))
  expect_refusal(
    impute(with_gaps(pupils(), "ses"), by_multilevel(ses ~ (1 | school), constant = TRUE)),
    "clusters"
  )
})

test_that("nested levels may reuse their labels, and each has its own columns", {
  data <- pupils(80, 12)
  data$class <- rep(1:3, each = 4)
  data$room <- paste(data$school, data$class)
  data$teacher <- withr::with_seed(2, rnorm(240))[vctrs::vec_group_id(data$room)] + data$size
  data$score <- hide(data$score)
  data$teacher[data$school %% 4 == 0 & data$class == 1] <- NA
  data$size[data$school <= 8] <- NA
  run <- function(...) impute(data, ..., m = 2, maxit = 3, seed = 1)
  imp <- run(leave(room), by_multilevel(score ~ . + (1 | school / class)))
  expect_identical(run(leave(class), score ~ . + (1 | room) + (1 | school))$imp, imp$imp)
  done <- complete(imp)
  expect_false(varies_within(done$teacher, done$room) || varies_within(done$size, done$school))
  expect_true(varies_within(done$teacher[data$school == 4], 1:12 * 0))
  expect_refusal(run(leave(room), score ~ ses + (1 | class) + (1 | school)), "clusters")
})

test_that("labels of any type, and rows in any order, give the same clusters", {
  data <- with_gaps(pupils(), c("ses", "score"))[withr::with_seed(1, sample(900)), ]
  run <- function(labels) {
    data$school <- labels
    impute(data, intercepts, m = 2, maxit = 3, seed = 1)$imp[-1]
  }
  codes <- data$school
  for (labels in list(paste0("1,", codes), factor(codes, 99:1), 1e15 + codes, .Date(codes))) {
    expect_identical(run(labels), run(codes))
  }
  expect_refusal(run(replace(codes, 7, NA)), "clusters")
  expect_refusal(run(replace(paste("a", codes), 7, "")), "clusters")
  expect_refusal(run(replace(paste("a", codes), 7, "A 1")), "clusters")
})

test_that("clusters of one row, with nothing observed, or few in number all work", {
  data <- with_gaps(pupils(), c("ses", "score"))
  data$score[data$school <= 5] <- NA
  data$passed <- data$score > 0
  sizes <- list(seq_len(900), c(data$school[1:450], 100 + 1:450), rep(1:2, each = 450), rep(1, 900))
  for (school in sizes) {
    data$school <- school
    imp <- impute(
      data,
      by_multilevel(score ~ ses + size + (ses | school)),
      m = 2,
      maxit = 3,
      seed = 1
    )
    expect_filled(imp, data)
    expect_false(any(events(imp)$cause %in% c("firmed", "simplified", "exploding")))
    expect_equal(sd(imputed(imp, "score")), sd(data$score, na.rm = TRUE), tolerance = 0.3)
  }
})

test_that("lme4's ways of writing a model are read alike", {
  data <- with_gaps(pupils(), "score")
  run <- function(formula) impute(data, formula, m = 1, seed = 1)$imp
  usual <- run(score ~ ses + (1 + ses | school))
  expect_identical(run(score ~ (ses || school)), usual)
  expect_identical(run(score ~ ses | school), usual)
  expect_identical(run(score ~ (1 | school) + (0 + ses | factor(school))), usual)
  expect_identical(run(score ~ (ses - 1 | school) + . - size), usual)
  expect_refusal(by_multilevel(score ~ ses), "formula")
  expect_refusal(impute(data, by_pmm(score ~ ses + (1 | school))), "formula")
  expect_refusal(impute(data, score ~ ses + (1 | schol)), "formula")
})

test_that("a multilevel run is carried on, and fills new rows of old and new clusters", {
  data <- with_gaps(pupils(), c("ses", "score"))
  data$size[data$school == 1] <- NA
  imp <- impute(data[-(c(1:5, 886:900)), ], intercepts, m = 2, maxit = 3, seed = 1)
  saved <- unserialize(serialize(imp, NULL))
  expect_identical(
    impute_more(saved, m = 1)$imp,
    impute(data[-(c(1:5, 886:900)), ], intercepts, m = 3, maxit = 3, seed = 1)$imp
  )
  expect_false(anyNA(complete(impute_more(saved, maxit = 2))))
  new <- complete(impute_new(saved, data[c(1:5, 886:900), ]), 2)
  expect_false(anyNA(new))
  expect_identical(unique(new$size[1:5]), complete(imp, 2)$size[1])
  expect_refusal(impute(cbind(data, g = 1:2), intercepts, groups = ~g), "groups")
})

test_that("a cluster's slope is its own departure from the common one, steadied", {
  # The slopes are 1 and 3, on sums of squares of 2 and 8, so the common one is 2.6.
  # The means of x are 1 from the overall mean, and those of y 2.5.
  x <- c(-1, 1, 0, 4, NA)
  slopes <- cluster_slopes(c(4, 6, -6, 6, 1), list(x), by = list(c("a", "a", "b", "b", "b")))
  expect_equal(slopes, cbind(rep(c(-1.6 * 2 / 4.5, 0.4 * 8 / 10.5), 2:3), -2.5))
})

test_that("a product with a cluster's own column is recovered", {
  withr::local_seed(1)
  g <- rep(1:900, each = 10)
  whole <- data.frame(
    g = paste0("school ", g),
    w = rnorm(900)[g],
    x = rnorm(9000),
    sex = sample(c("f", "m"), 9000, TRUE),
    region = g %% 2
  )
  whole$y <- with(
    whole,
    w * (x + (sex == "m")) / 2 + rep(rnorm(900, 0, 0.5), each = 10) + rnorm(9000)
  )
  data <- transform(
    with_gaps(whole, c("x", "y"), 0.1),
    w = replace(w, rep(runif(900) < 0.4, each = 10), NA)
  )
  model <- y ~ (x + sex) * w
  rule <- analysis_model(y ~ (x + sex) * w + (1 | g))
  imp <- impute(data, rule, groups = ~region, m = 5, maxit = 8, seed = 1)
  expect_filled(imp, data)
  found <- coef(pool_glm(imp, model))[c("x:w", "sexm:w")]
  expect_equal(found, coef(lm(model, whole))[names(found)], tolerance = 0.06)
  expect_false(anyNA(complete(impute_new(imp, data[1:40, ]))))
  expect_identical(impute_more(unserialize(serialize(imp, NULL)), m = 1)$m + 0, 6)
})
