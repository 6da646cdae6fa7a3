# Published results beside lacuna's, for test-published.R and tools/validation/published.R.
#
# A comparison has a row for each figure, whose `gap` is its difference as a share of what its rule
# allows. Published figures are text, with the digits that were printed.

figures <- function(...) strsplit(paste(...), " ")[[1]]

decimals <- function(printed) nchar(sub("^[^.]*[.]?", "", printed))

half_digit <- function(printed) 0.5 * 10^-decimals(printed)

compared <- function(quantity, printed, ours, rule, allowed) {
  ours <- unlist(ours)
  stopifnot(length(ours) == length(printed))
  data.frame(
    quantity,
    figure = if (is.null(names(ours))) "" else names(ours),
    printed,
    ours = unname(ours),
    rule,
    gap = unname(abs(ours - as.double(printed)) / allowed)
  )
}

to_digits <- function(quantity, printed, ours) {
  compared(quantity, printed, ours, "digits", half_digit(printed))
}

# The published EM runs stopped short of the maximum, so their last digits differ from it.
to_convergence <- function(quantity, printed, ours) {
  compared(quantity, printed, ours, "EM", 1e-5 * abs(as.double(printed)))
}

by_term <- function(table, column, terms = table$term) {
  stats::setNames(table[[column]], table$term)[terms]
}

# The published run had `m` imputations, so its Monte Carlo error is ours scaled to that number.
to_chance <- function(label, pooled, terms, estimates, std_errors, m) {
  errors <- mc_error(pooled)
  one <- function(quantity, column, printed) {
    error <- by_term(errors, column, terms) * sqrt(1 + pooled$m / m)
    ours <- by_term(tidy(pooled), column, terms)
    compared(paste0(label, quantity), printed, ours, "random", 3 * error + half_digit(printed))
  }
  rbind(one(": estimate", "estimate", estimates), one(": SE", "std.error", std_errors))
}

# Each of the following takes a function that gives the path of a reference file.

seminar_model <- READ ~ WRITE + female + MATH + general + academic
seminar_terms <- c("WRITE", "female", "MATH", "general", "academic", "(Intercept)")

seminar_data <- function(path) read.csv(path("hsb_mar.csv"), na.strings = c("", "NA"))

seminar_indicators <- function(hsb) {
  data.frame(
    female = as.integer(hsb$FEMALE == "female"),
    general = as.integer(hsb$PROG == "general"),
    academic = as.integer(hsb$PROG == "academic"),
    hsb[c("WRITE", "READ", "MATH", "SCIENCE", "SOCST")]
  )
}

seminar_regressions <- function(path) {
  full <- as.data.frame(haven::as_factor(haven::read_dta(path("hsb2.dta"))))
  full <- seminar_indicators(stats::setNames(full, toupper(names(full))))
  hsb <- seminar_indicators(seminar_data(path))
  table <- compare_approaches(hsb, seminar_model, full = full, m = 2, seed = 1)
  one <- function(approach, estimates, std_errors) {
    ours <- function(column) by_term(table[table$approach == approach, ], column, seminar_terms)
    rbind(
      to_digits(paste0(approach, ": estimate"), figures(estimates), ours("estimate")),
      to_digits(paste0(approach, ": SE"), figures(std_errors), ours("std.error"))
    )
  }
  rbind(
    one(
      "full data",
      ".3747415 -2.69884 .4418632 .2320562 1.879263 9.623172",
      ".0746281 1.095408 .0749972 1.512195 1.423068 3.409797"
    ),
    one("complete cases", ".44 -2.71 .32 .52 1.81 13.03", ".093 1.365 .095 1.881 1.655 4.124")
  )
}

seminar_joint <- function(path) {
  hsb <- seminar_indicators(seminar_data(path))
  rule <- by_joint_normal(!SOCST ~ SOCST, latent = FALSE, prior = "uniform")
  rbind(
    to_digits("EM: log likelihood", "-1601.2096", em_normal(hsb, given = ~SOCST)$loglik),
    to_chance(
      "joint normal",
      pool_glm(impute(hsb, rule, m = 500, seed = 1), seminar_model),
      seminar_terms,
      figures(".3893681 -2.747417 .4019581 .5163472 2.812402 10.35629"),
      figures(".0817014 1.143906 .086767 1.68493 1.602017 3.68667"),
      m = 10
    )
  )
}

# Another set of predictors is another model, which Monte Carlo error does not allow for.
seminar_chained <- function(path, unused = c("ID", "RACE", "SES", "SCHTYP")) {
  data <- seminar_data(path)
  one <- function(label, ...) {
    imp <- impute(data[setdiff(names(data), unused)], ..., m = 200, seed = 1)
    fits <- lapply(complete(imp, "all"), function(hsb) lm(seminar_model, seminar_indicators(hsb)))
    to_chance(
      label,
      pool(fits),
      seminar_terms,
      figures(".4028188 -2.650018 .4089138 .0134051 2.341625 9.647476"),
      figures(".0827066 1.201493 .0844608 1.710516 1.558824 3.617"),
      m = 10
    )
  }
  rbind(
    one("chained", by_normal(c(READ, WRITE, MATH, SCIENCE) ~ .)),
    one("chained, by default methods")
  )
}

# The seminar's imputations are not published, so its tables are pooled from their own variances.
# Those are rounded, and each is moved by half a digit to see how much that matters.
seminar_variances <- function(path) {
  printed <- read.table(
    header = TRUE,
    colClasses = "character",
    text = "
      term            within  between rvi     fmi     efficiency df    se.increase
      joint:write     .005939 .000669 .123977 .113855 .988743    138.8 6.02
      joint:female    1.24261 .059921 .053044 .051507 .994876    173.4 2.62
      joint:math      .005947 .001438 .265958 .219719 .9785      87.0  12.51
      joint:general   2.31652 .474974 .225541 .191897 .981172    98.6  10.70
      joint:academic  1.9623  .549235 .307883 .246847 .97591     77.1  14.36
      joint:intercept 11.4877 1.91258 .183139 .160802 .984174    113.3 8.77
      chain:write     .005903 .000852 .158707 .141937 .986005    123.2 7.64
      chain:female    1.27246 .155565 .134481 .12251  .987897    133.9 6.51
      chain:math      .005955 .001072 .197998 .17193  .983098    107.8 9.45
      chain:general   2.33199 .539888 .254665 .212116 .979229    90.0  12.01
      chain:academic  2.004   .387216 .212544 .18258  .982069    102.8 10.12
      chain:intercept 11.7972 1.16864 .108968 .101237 .989978    146.0 5.31"
  )
  ten_with <- function(within, between) {
    pool_scalar(c(scale(1:10)) * sqrt(between), rep(within, 10), dfcom = 194)
  }
  pooled <- function(move) {
    # Stata prints six digits, less any zeros at the end.
    half <- function(x) 0.5 * 10^pmax(floor(log10(as.double(x))) - 5, -6)
    within <- as.double(printed$within) - move * half(printed$within)
    between <- as.double(printed$between) + move * half(printed$between)
    do.call(rbind, Map(ten_with, within, between))
  }
  ours <- pooled(0)
  moved <- pooled(1)
  one <- function(quantity, column) {
    allowed <- abs(moved[[column]] - ours[[column]]) + half_digit(printed[[column]])
    values <- stats::setNames(ours[[column]], printed$term)
    compared(paste("variance tables:", quantity), printed[[column]], values, "inputs", allowed)
  }
  quantities <- c("RVI", "FMI", "efficiency", "df", "% increase in SE")
  do.call(rbind, Map(one, quantities, names(printed)[-(1:3)]))
}

heart_stored <- function(path) {
  imp <- as_imputed(get(load(path("mheart1s20.rda"))))
  pooled <- pool_glm(imp, attack ~ smokes + age + bmi + hsgrad + female, binomial)
  table <- tidy(pooled, conf.int = TRUE)
  errors <- mc_error(pooled)
  costs <- variance_table(pooled)
  columns <- function(quantity, table, ...) {
    ours <- lapply(stats::setNames(nm = ...names()), by_term, table = table)
    to_digits(quantity, figures(...), ours)
  }
  rbind(
    columns(
      "coefficient table",
      table,
      estimate = "-5.478143 1.198595 .0360159 .1039416 .1578992 -.1067433",
      std.error = "1.685075 .3578195 .0154399 .0476136 .4049257 .4164735",
      conf.low = "-8.782394 .4972789 .0057541 .010514 -.6357464 -.9230191",
      conf.high = "-2.173892 1.899911 .0662776 .1973692 .9515449 .7095326"
    ),
    columns(
      "Monte Carlo errors",
      errors,
      estimate = ".1079841 .0068541 .0002654 .0038014 .0091517 .0077566",
      std.error = ".0248274 .0008562 .0000351 .0008904 .0010209 .0009279",
      statistic = ".07 .01 .01 .09 .02 .02",
      p.value = ".000 .000 .001 .006 .016 .015",
      conf.low = ".1310618 .0056572 .0002319 .0039928 .0086215 .006985",
      conf.high = ".1050817 .0082212 .0003108 .0044049 .0100602 .0088408"
    ),
    columns(
      "variance table",
      costs,
      rvi = ".094377 .007765 .006245 .154545 .010843 .007338",
      fmi = ".086953 .007711 .00621 .135487 .010739 .00729",
      efficiency = ".995671 .999615 .99969 .993271 .999463 .999636"
    ),
    to_digits(
      "model test and summary",
      figures("154 .0312 .1355 71379.3 3.59 .0030 1060.38"),
      c(
        glance(pooled)[c("nobs", "rvi", "fmi", "df.residual", "statistic", "p.value")],
        `smallest df` = min(table$df)
      )
    )
  )
}

mortality_model <- dead10 ~ factor(gender) +
  age +
  factor(ethnicity) +
  sbp +
  waist_circum +
  weight +
  total_chol +
  hdl +
  ALQ150
mortality_terms <- c("age", "sbp", "ALQ150")
mortality_estimates <- figures(".0825889 .0063832 .6080822")
mortality_errors <- figures(".0043623 .0023325 .1435348")

mortality_digits <- function(pooled) {
  table <- tidy(pooled)
  ours <- function(column) by_term(table, column, mortality_terms)
  rbind(
    to_digits(
      "stored imputations: coefficient table",
      c(mortality_estimates, mortality_errors, ".0245609"),
      list(
        estimate = ours("estimate"),
        std.error = ours("std.error"),
        mc.error = by_term(mc_error(pooled), "estimate", "ALQ150")
      )
    ),
    to_digits(
      "stored imputations: model test and summary",
      figures(".0652 .3372 12 23253.2 55.61 86.76"),
      c(
        glance(pooled)[c("rvi", "fmi", "df", "df.residual", "statistic")],
        `smallest df` = min(table$df)
      )
    )
  )
}

mortality_stored <- function(path) {
  mortality_digits(pool_glm(read_imputed(path("prac3imps.dta")), mortality_model, binomial))
}

mortality_imputed <- function(path) {
  nhanes <- haven::read_dta(path("nhanesMort.dta"))
  nhanes$dead10 <- as.integer(nhanes$dead == 1 & nhanes$tMonths < 120)
  imp <- impute(nhanes, leave(dead, tMonths), m = 50, seed = 1)
  pooled <- pool_glm(imp, mortality_model, binomial)
  to_chance("imputed anew", pooled, mortality_terms, mortality_estimates, mortality_errors, m = 10)
}

# Drug minus placebo at the last visit.
antidepressant_trial <- function(path) {
  data <- get(load(path("antidepressant_data.rda")))
  data$THERAPY <- relevel(data$THERAPY, "PLACEBO")
  one <- function(label, assumption, estimates, std_errors) {
    rule <- by_reference(
      CHANGE ~ GENDER + BASVAL * VISIT + THERAPY * VISIT,
      id = PATIENT,
      time = VISIT,
      arm = THERAPY,
      reference = "PLACEBO",
      assumption = assumption
    )
    imp <- impute(data, rule, m = 2000, seed = 1)
    pooled <- pool_glm(imp, CHANGE ~ THERAPY + BASVAL + GENDER, subset = VISIT == "7")
    terms <- rep("THERAPYDRUG", 2)
    rows <- to_chance(label, pooled, terms, figures(estimates), figures(std_errors), m = 5000)
    replace(rows, "figure", list(rep(c("rbmi", "SAS macros"), 2)))
  }
  rbind(
    one("missing at random", "mar", "-2.830 -2.825", "1.123 1.123"),
    one("jump to reference", "j2r", "-2.148 -2.144", "1.135 1.136"),
    one("copy reference", "cr", "-2.394 -2.400", "1.112 1.115"),
    one("copy increments", "cir", "-2.479 -2.481", "1.112 1.115")
  )
}

cholesterol_em <- function(path) {
  fit <- em_normal(read.table(path("cholesterol.txt"), header = TRUE))
  cells <- upper.tri(fit$cov, diag = TRUE)
  pairs <- outer(names(fit$mean), names(fit$mean), paste, sep = ".")[cells]
  rbind(
    to_convergence(
      "EM: means and covariances",
      figures(
        "253.9286 230.6429 222.2371",
        "2194.9949 1454.617 2127.158 835.3973 1515.458 1952.2182"
      ),
      list(mean = fit$mean, cov = stats::setNames(fit$cov[cells], pairs))
    ),
    to_digits("EM: -2 log likelihood", "615.9902", -2 * fit$loglik)
  )
}

fitness_em <- function(path) {
  fit <- em_normal(read.csv(path("fitness_missing.csv")))
  rbind(
    to_convergence("EM: means", figures("47.104077 10.554858 171.381669"), fit$mean),
    to_digits("EM: -2 log likelihood", "254.4828", -2 * fit$loglik)
  )
}

published_sources <- list(
  UCLA = list(seminar_regressions, seminar_joint, seminar_chained, seminar_variances),
  Stata = list(heart_stored),
  Bartlett = list(mortality_stored, mortality_imputed),
  CAMIS = list(antidepressant_trial),
  Schafer = list(cholesterol_em),
  SAS = list(fitness_em)
)
