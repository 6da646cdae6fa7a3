test_that("a comparison, worked by hand", {
  data <- data.frame(x = c(1, 2, 6, NA), g = c("a", "a", NA, "b"))
  sets <- Map(function(x, g) `[<-`(`[<-`(data, 4, "x", x), 3, "g", g), c(7, 11), c("b", "c"))
  long <- do.call(rbind, Map(cbind, c(list(data), sets), .imp = 0:2, .id = list(1:4)))
  compared <- compare_imputed(as_imputed(long))
  expect_equal(compared$mean[1:3], c(3, 9, 4.5))
  expect_equal(compared$sd[1:2], sqrt(c(7, 8)))
  expect_equal(compared$max[1:3], c(6, 11, 11))
  expect_equal(compared$share[compared$level %in% "b"], c(1 / 3, 1 / 2, 3 / 8))
  expect_snapshot(compared)
})

test_that("a difference goes away given the other columns, unless the model is bad", {
  data <- make_missing(
    transform(people(4000), weight = weight + age),
    weight,
    rate = 0.4,
    by = ~age,
    seed = 1
  )
  gap <- function(imp, given) {
    table <- compare_imputed(imp, given = given)
    mean(table$mean[table$values == "imputed"] - table$mean[table$values == "observed"])
  }
  good <- impute(data, m = 5, seed = 1)
  bad <- impute(data, by_normal(weight ~ 1), m = 5, seed = 1)
  expect_gt(gap(good, "nothing"), 15)
  expect_lt(max(abs(c(gap(good, "propensity"), gap(good, "residual")))), 1.5)
  expect_gt(min(abs(c(gap(bad, "propensity"), gap(bad, "residual")))), 5)
})

test_that("hidden values are covered by a proper method, and not by an improper one", {
  data <- transform(with_gaps(people(1500)), visits = hide(rep(0:2, 500)))
  checked <- overimpute(impute(data, by_normal(visits ~ .), m = 1, seed = 1), m = 9)
  expect_identical(checked$column, names(data)[-1])
  expect_lt(max(abs(checked$cover80[1:5] - 0.8)), 0.07)
  expect_equal(checked$rmse[1], 10 * sqrt(1 + 1 / 9), tolerance = 0.1)
  cells <- attr(checked, "cells")
  own <- cells[cells$column == "weight", ]
  expect_identical(own$observed, data$weight[own$row])
  expect_identical(anyDuplicated(own$row), 0L)
  improper <- overimpute(impute(data[1:2], by_mean(weight ~ .), m = 1, seed = 1), m = 200)
  expect_output(print(improper), "too short for weight")
  expect_refusal(overimpute(impute(cars, m = 1)), "argument")
})

awkward <- function() {
  data <- with_gaps(people(150))
  levels(data$region) <- c("<b>north</b>", "50% & {more}", strrep("long ", 20))
  data$day <- hide(as.Date("2020-01-01") + 1:150)
  data$once <- replace(rnorm(150), 1, NA)
  setNames(data, c("age", "<script>alert(1)</script>", "h`t {x} 5%", names(data)[-(1:3)]))
}

test_that("every result has a plot that draws, whatever the names", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  data <- awkward()
  imp <- impute(data, m = 3, seed = 1)
  joint <- impute(data, by_joint_normal(everything() ~ 1), m = 2, seed = 1, keep_models = TRUE)
  compared <- lapply(c("nothing", "propensity"), \(given) compare_imputed(imp, given = given))
  checked <- overimpute(imp, m = 5, share = 0.5)
  results <- list(
    imp,
    joint,
    joint$joint,
    impute(data[1:2], m = 2, seed = 1),
    convergence(imp),
    missing_summary(data),
    missing_summary(data, "row"),
    missing_patterns(data),
    missing_predictors(data),
    little_test(data),
    compare_approaches(data, age ~ region + smokes, m = 2),
    pool_glm(imp, smokes ~ region, binomial, exponentiate = TRUE),
    compare_imputed(imp, given = "residual"),
    checked
  )
  types <- c("density", "ecdf", "box", "bar", "scatter")
  plots <- c(
    lapply(results, plot),
    Map(plot, rep(compared, each = 5), types),
    lapply(list(imp, joint), plot, "smokes", "autocorrelation"),
    list(plot(missing_patterns(data), "coverage"), plot(checked, "intervals"))
  )
  for (one in plots) {
    expect_s3_class(one, "ggplot")
    expect_no_warning(ggplot2::ggplotGrob(one))
  }
  expect_refusal(plot(imp, "nothing"), "argument")
  expect_refusal(plot(compare_imputed(imp, region), "density"), "argument")
})

test_that("a trace plot holds the chains, and a forest plot the intervals", {
  imp <- impute(airquality, m = 4, seed = 1)
  drawn <- plot(imp, "Ozone")$data
  expect_identical(drawn$value[drawn$panel == "Ozone: mean"], c(imp$chainMean["Ozone", , ]))
  pooled <- pool_glm(imp, Ozone ~ Wind + Temp)
  expect_equal(plot(pooled)$data$conf.low, unname(confint(pooled)[-1, 1]))
})

test_that("the report is one file, in which names and levels stay text", {
  skip_if_not(capabilities("png"))
  withr::local_seed(1)
  file <- withr::local_tempfile(fileext = ".html")
  imp <- impute(awkward(), m = 3, seed = 1)
  imputation_report(imp, file, age ~ region)
  page <- paste(readLines(file, encoding = "UTF-8"), collapse = "")
  expect_match(page, "&lt;script&gt;alert(1)&lt;/script&gt;", fixed = TRUE)
  expect_match(page, "50% &amp; {more}", fixed = TRUE)
  expect_no_match(page, '<script|<b>|Not available|href=|src="[^d]')
  expect_gt(lengths(gregexpr("<img", page)), 12)

  rlang::local_interactive()
  shown <- NULL
  withr::local_options(viewer = function(path) shown <<- path)
  imported <- as_imputed(complete(imp, "long", include = TRUE))
  expect_message(path <- imputation_report(imported), "until R ends")
  expect_identical(c(shown, dirname(path)), c(path, dirname(tempfile())))
  expect_match(readLines(path), "Not available. The data were imputed elsewhere", all = FALSE)
  writeLines("My thesis", file)
  expect_error(imputation_report(imp, file), "is not a report")
  expect_identical(readLines(file), "My thesis")
})

test_that("the methods paragraph tells what was done", {
  data <- transform(with_gaps(people(), 2:4), site = 1:2)
  rules <- list(by_normal(height ~ ., lower = 1), derive(bmi = weight / height^2))
  imp <- impute(data, rules, groups = ~site, m = 3, maxit = 20, seed = 1)
  text <- paste(
    methods_paragraph(imp, missing_summary(reported_data(imp)), convergence(imp), NULL),
    collapse = " "
  )
  expect_snapshot(writeLines(strwrap(sub("lacuna [0-9.]+[0-9]", "lacuna", text))))
})

test_that("the report refuses a modified result, and writes nothing", {
  file <- withr::local_tempfile(fileext = ".html")
  imp <- modify_imputed(impute(airquality, m = 2, seed = 1), ~ transform(.x, hot = Temp > 80))
  expect_refusal(imputation_report(imp, file), "argument")
  expect_false(file.exists(file))
})

schools <- with_gaps(pupils(), c("ses", "score"))
schools$size[schools$school %% 6 == 0] <- NA

test_that("the methods paragraph tells of clusters and of the analysis model", {
  told <- function(data, rule) {
    imp <- impute(data, rule, m = 2, maxit = 2, seed = 1)
    writeLines(c(strwrap(paste(imputing_words(imp)[-1], collapse = " ")), ""))
  }
  expect_snapshot({
    told(schools, by_multilevel(score ~ ses + size + (1 | school), means = FALSE))
    told(schools, by_multilevel(score ~ ses + size + (1 + ses | school)))
    told(schools, analysis_model(score ~ ses * size + (1 | school)))
    told(schools[-1], analysis_model(score ~ ses + I(ses^2)))
  })
  imp <- impute(schools, by_multilevel(score ~ ses + (1 + ses | school)), m = 2, seed = 1)
  row <- "<td>score</td><td>multilevel matching</td><td>ses</td><td>school</td><td>ses</td>"
  expect_match(model_tables(imp), row, fixed = TRUE, all = FALSE)
})

test_that("a cluster's constant is hidden in all of its rows, and counts once", {
  rule <- by_multilevel(score ~ ses + size + (1 | school))
  checked <- overimpute(impute(schools, rule, m = 2, seed = 1), size, m = 9)
  expect_identical(checked$cells, 50L)
  expect_setequal(schools$school[attr(checked, "cells")$row], which(1:60 %% 6 != 0))
  expect_gt(checked$rmse, 0.5)

  whole <- transform(schools, size = pupils()$size)
  expect_identical(overimpute(impute(whole, rule, m = 2, seed = 1), size, m = 3)$cells, 60L)
})

test_that("the numbering of clusters does not change a comparison", {
  imp <- impute(schools, by_multilevel(score ~ ses + (1 | school)), m = 2, seed = 1)
  renumbered <- imp
  renumbered$data$school <- (imp$data$school %% 6) * 100 + imp$data$school
  expect_equal(
    compare_imputed(renumbered, given = "propensity")$mean,
    compare_imputed(imp, given = "propensity")$mean
  )
})

test_that("among many columns, residuals rest on the strongest", {
  withr::local_seed(1)
  wide <- as.data.frame(matrix(rnorm(400 * 80), 400))
  wide$y <- hide(5 * wide$V80 + rnorm(400))
  compared <- compare_imputed(impute(wide, by_normal(y ~ V80), m = 2, seed = 1), given = "residual")
  expect_lt(max(abs(compared$sd - 1)), 0.25)
})

test_that("a renamed column's trace still runs along the iterations", {
  imp <- impute(airquality, m = 3, maxit = 7, seed = 1)
  renamed <- modify_imputed(imp, function(d) `names<-`(d, tolower(names(d))))
  traced <- plot(renamed, "ozone")$data
  expect_equal(traced$iteration, rep(1:7, 3))
  expect_equal(traced$value, c(imp$chainMean["Ozone", , ]))
})

test_that("given the propensity, boxes and curves are those of its fifths", {
  withr::local_pdf(NULL)
  imp <- impute(airquality, m = 3, seed = 1, threads = 1)
  compared <- compare_imputed(imp, Ozone, given = "propensity")
  drawn <- ggplot2::layer_data(plot(compared, "box"))
  wanted <- compared[compared$values != "completed", ]
  expect_equal(drawn$middle[order(drawn$x)], wanted$median)
  expect_equal(round(sort(as.double(drawn$x))), rep(1:5, each = 2))

  steps <- plot(compared, "ecdf")$data
  expect_identical(levels(steps$panel), paste("Ozone, fifth", 1:5))
  highest <- with(steps[steps$set == 0, ], as.vector(tapply(x, panel, max)))
  expect_equal(highest, wanted$max[wanted$values == "observed"])
  few <- compare_imputed(imp, Solar.R, given = "propensity")
  expect_no_warning(ggplot2::ggplotGrob(plot(few, "density")))
})

test_that("with indicators, the methods paragraph does not claim missing at random", {
  words <- imputing_words(impute(airquality, indicators = TRUE, m = 2, maxit = 2, seed = 1))
  expect_match(words[1], "^We created 2 imputed data sets")
  expect_match(words, "included whether the other variables were missing", all = FALSE)
})
