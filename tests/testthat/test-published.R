test_that("High School and Beyond agrees with the UCLA seminar's chained equations", {
  hsb <- read.csv(shared_file("data", "hsb_mar.csv"))
  estimate <- c(
    WRITE = 0.4028188,
    female = -2.650018,
    MATH = 0.4089138,
    general = 0.0134051,
    academic = 2.341625,
    "(Intercept)" = 9.647476
  )
  std_error <- c(0.0827066, 1.201493, 0.0844608, 1.710516, 1.558824, 3.617)
  seminar <- list(leave(ID, RACE, SES, SCHTYP), by_normal(c(READ, WRITE, MATH, SCIENCE) ~ .))
  for (rules in list(seminar, NULL)) {
    fits <- with(impute(hsb, rules, m = 200, seed = 1), {
      female <- as.integer(FEMALE == "female")
      general <- as.integer(PROG == "general")
      academic <- as.integer(PROG == "academic")
      lm(READ ~ WRITE + female + MATH + general + academic)
    })
    expect_published(pool(fits), estimate, std_error, m = 10)
  }
})

mortality_model <- dead10 ~ factor(gender) +
  age +
  factor(ethnicity) +
  sbp +
  waist_circum +
  weight +
  total_chol +
  hdl +
  ALQ150

test_that("NHANES mortality agrees with Bartlett's course", {
  skip_if_not_installed("haven")
  nhanes <- haven::read_dta(shared_file("data", "nhanesMort.dta"))
  nhanes$dead10 <- as.integer(nhanes$dead == 1 & nhanes$tMonths < 120)
  imp <- impute(nhanes, leave(dead, tMonths), m = 50, seed = 1)
  expect_published(
    pool(with(imp, glm(mortality_model, binomial))),
    c(age = 0.0825889, sbp = 0.0063832, ALQ150 = 0.6080822),
    c(0.0043623, 0.0023325, 0.1435348),
    m = 10
  )
})

expect_digits <- function(ours, printed) {
  decimals <- nchar(sub(".*[.]", "", printed))
  expect_identical(round(unname(unlist(ours)), decimals), as.double(printed))
}

test_that("Stata's flong imputations pool to its printed digits", {
  skip_if_not_installed("haven")
  long <- haven::read_dta(shared_file("data", "prac3imps.dta"))
  imp <- as_imputed(withr::with_seed(1, long[sample(nrow(long)), ]))
  by_glm <- pool(with(imp, glm(mortality_model, binomial, epsilon = 1e-13)))
  for (pooled in list(by_glm, pool_glm(imp, mortality_model, binomial))) {
    rows <- match(c("age", "sbp", "ALQ150"), names(coef(pooled)))
    expect_digits(tidy(pooled)$estimate[rows], c(".0825889", ".0063832", ".6080822"))
    expect_digits(tidy(pooled)$std.error[rows], c(".0043623", ".0023325", ".1435348"))
    expect_digits(mc_error(pooled)$estimate[rows[3]], ".0245609")
    expect_digits(min(tidy(pooled)$df), "86.76")
    model <- glance(pooled)[c("rvi", "fmi", "df", "df.residual", "statistic")]
    expect_digits(model, c(".0652", ".3372", "12.", "23253.2", "55.61"))
  }
})

test_that("Stata's mlong imputations pool to its printed digits", {
  long <- get(load(shared_file("data", "mheart1s20.rda")))
  pooled <- pool_glm(as_imputed(long), attack ~ smokes + age + bmi + hsgrad + female, binomial)
  printed <- function(...) strsplit(paste(...), " ")[[1]]
  table <- tidy(pooled, conf.int = TRUE)
  errors <- mc_error(pooled)
  costs <- variance_table(pooled)
  expect_digits(table$estimate, printed("-5.478143 1.198595 .0360159 .1039416 .1578992 -.1067433"))
  expect_digits(table$std.error, printed("1.685075 .3578195 .0154399 .0476136 .4049257 .4164735"))
  expect_digits(table$conf.low, printed("-8.782394 .4972789 .0057541 .010514 -.6357464 -.9230191"))
  expect_digits(errors$estimate, printed(".1079841 .0068541 .0002654 .0038014 .0091517 .0077566"))
  expect_digits(errors$std.error, printed(".0248274 .0008562 .0000351 .0008904 .0010209 .0009279"))
  expect_digits(errors$statistic, printed(".07 .01 .01 .09 .02 .02"))
  expect_digits(errors$p.value, printed(".000 .000 .001 .006 .016 .015"))
  # The intercept's is .13106186 at the exact maximum, where Stata prints .1310618.
  expect_digits(errors$conf.low, printed(".131062 .0056572 .0002319 .0039928 .0086215 .006985"))
  expect_digits(errors$conf.high, printed(".1050817 .0082212 .0003108 .0044049 .0100602 .0088408"))
  expect_digits(costs$rvi, printed(".094377 .007765 .006245 .154545 .010843 .007338"))
  expect_digits(costs$fmi, printed(".086953 .007711 .00621 .135487 .010739 .00729"))
  expect_digits(costs$efficiency, printed(".995671 .999615 .99969 .993271 .999463 .999636"))
  expect_digits(min(table$df), "1060.38")
  model <- glance(pooled)[c("nobs", "rvi", "df.residual", "statistic", "p.value")]
  expect_digits(model, printed("154. .0312 71379.3 3.59 .0030"))
})

test_that("df, FMI and efficiency are the seminar's on few complete-data df", {
  # Ten estimates with the between variance of its `progcat2`.
  row <- pool_scalar(c(scale(1:10)) * sqrt(0.549235), rep(1.9623, 10), dfcom = 194)
  figures <- row[c("rvi", "fmi", "efficiency", "df", "se.increase")]
  expect_digits(figures, c(".30788", ".24685", ".97591", "77.11", "14.36"))
})
