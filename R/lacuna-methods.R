#' The models, priors and draws
#'
#' What each method of [impute()] does, in enough detail for a methods section.
#'
#' @section Predictors:
#' Numbers are centred on a median and scaled, so nothing depends on units. Each
#' category has its own indicator, so none is a favoured base. The design is
#' held to seven digits, and its sums to six unless columns all but determine each
#' other; observed and imputed values keep all of theirs.
#'
#' A gross outlier is pulled in to the farthest ordinary value, for the fits
#' only. It is one of at most 5% of a column's values that lie over five times
#' as far from the median as all the rest, or further if the column has a long
#' tail.
#'
#' A column that is missing whenever another is, and that all but determines it,
#' would freeze both: a total and its items, say. The column that is visited
#' first is then imputed without the other, which says nothing about those rows.
#'
#' @section The prior:
#' It is normal, flat in the intercept, and always on.
#'
#' * Measured predictors share Zellner's g-prior. In any direction, it gives the
#'   prediction an SD of twice the outcome's, or of 5 in log odds.
#' * Each category's effect has an SD of the outcome's (more if it shows more on
#'   its own), or of 3 in log odds.
#'
#' With fewer than five rows for each predictor a ridge is added. It grows
#' until, at 1.25 rows, the prior expects the predictors together to explain half
#' the variance, or as much as the best one does alone. That is shared out by
#' each predictor's own relation to the outcome, so a near copy is hardly
#' shrunk. For a logit, rows count by their information, so rare categories are
#' held more firmly than common ones.
#'
#' Logits also get an approximation to Jeffreys' prior, which takes away half of
#' the small-sample bias of a drawn slope.
#'
#' @section Normal draws:
#' [by_normal()] draws the residual variance from its scaled inverse chi-squared
#' posterior, on `n` less the effective number of parameters; then the
#' coefficients from their normal posterior; then each value (Rubin 1987).
#'
#' With bounds, each value comes from the truncated normal distribution (Robert
#' 1995). A truncated regression is drawn as the models below are.
#'
#' @section Matching:
#' [by_pmm()] fits the same regression, and then:
#'
#' 1. Sorts the donors by their fitted means into pools of about ten. Ties stay
#'    together, and the boundaries move from draw to draw.
#' 2. Draws the coefficients. A recipient's mean moves by what the draw adds to
#'    it, less what it adds to the donors of its pool.
#' 3. Takes a donor from the pool at that mean, by a Bayesian bootstrap: Dirichlet
#'    weights, with a total of three less than the pool's size.
#' 4. Shifts the donor's value by the difference between the two means, unless
#'    the whole pool is within 0.06 residual SDs. The shift follows the local slope where
#'    that clearly differs from one, and is proportional for a skewed amount.
#' 5. Takes the nearest observed value.
#'
#' A pile, such as the zeros of an amount, is never shifted, and nothing is
#' shifted into it. A pile is a value with 2% of the rows, and three times as
#' many as each neighbour.
#'
#' Matching cannot go beyond the observed range. Use [by_normal()] where the
#' missing values probably do.
#'
#' A value outside its bounds is drawn again with the same weights, up to 16 times,
#' and then comes from the ten nearest donors that are within them.
#'
#' For a nominal column, a multinomial logit is drawn, and the donors are resampled.
#' One of the nearest in the roots of the predicted probabilities is taken, in
#' proportion to how much likelier its class is for the recipient than for itself.
#'
#' @section Logits:
#' [by_logit()] draws its parameters by the weighted likelihood bootstrap (Newton
#' and Raftery 1994): it gives each row an exponential weight, moves the prior's
#' mean to a draw from the prior, and finds the mode. In large samples that is the
#' usual normal draw. Unlike it, it does not inflate rare categories or cross a
#' separation. Only categories that were observed are drawn.
#'
#' The ordered logit assumes proportional odds. Where that is far from true, use
#' `by_logit(ordered = FALSE)`.
#'
#' @section Counts, intervals and truncated regression:
#' These are drawn by the weighted likelihood bootstrap too, with the residual SD or
#' the dispersion as one more parameter, and a prior half as wide as a logit's. The
#' log dispersion has a normal prior with an SD of 3, centred on `-log(1 + mean)`.
#' The residual variance is multiplied by `n / (n - 2p)`, up to 2.
#'
#' Where a draw's weighted residuals vary less than Poisson counts would,
#' [by_count()] draws binomial counts with that variance; otherwise its errors would
#' all add variance. No mean is over five times the highest observed rate. An upper
#' bound truncates the draw but not the fit, and so lowers the mean if it is often met.
#'
#' [by_two_part()] is a binary logit, and then matching or normal draws in the
#' logarithms of the amounts.
#'
#' @section The joint normal model:
#' [by_joint_normal()] alternates two draws: each row's gaps given its other cells, and then an
#' inverse Wishart covariance and normal coefficients given the completed rows. Rows with nothing
#' observed are imputed, but left out of the second. Sampling weights enter its sums.
#'
#' Its ridge of `r` rows adds `r` times each column's variance to the sums of squares, the
#' predictors' too. Collinear columns that many rows bear out get a ridge of 1e-8 of the rows, so
#' that imputations keep to the relation. Other troubles get one row. Where the rarest column has
#' under three observed values for each column of the model, the default ridge grows, up to as many
#' rows as there are columns. The prior is then proper, and expects the other columns to explain
#' half of each.
#'
#' Latent variables follow Goldstein and others (2009). Each is rescaled to a residual variance of
#' one after every step, and always has a ridge of one row. An ordered column's cut points move by
#' Metropolis steps. A nominal column's variables are correlated 0.5, as differences among
#' independent utilities are. Other columns relate to the latent variable and not to the category,
#' so a category that shifts a number by well over an SD is better left to [by_logit()].
#'
#' Bounds that depend on nothing imputed truncate a row's joint draw: by rejection, and after 20
#' tries by 20 rounds of Gibbs sampling. Other bounds truncate one column after another.
#'
#' @section The hot deck, trees and forests:
#' [by_hot_deck()] resamples each class's donors, and draws from the nearest of the
#' resample: the approximate Bayesian bootstrap (Rubin and Schenker 1986).
#'
#' [by_tree()] and [by_forest()] grow on one bootstrap sample for each draw. A split
#' lowers the squared error or the Gini index most, among 32 cuts of a predictor's
#' range in the node; a category is split off from all others. An ordered factor is
#' treated as its level numbers. Trees are not pruned.
#'
#' @section Sampling weights:
#' For each fit, weights are scaled to sum to Kish's effective size. Resamples are of
#' that size and in proportion to the weights. In matching, they multiply the
#' Dirichlet weights, and pools grow by the design effect.
#'
#' @section Restricted draws:
#' A filter's gap is weighed by the likelihood of what its row holds in the follow-up,
#' inside the condition and outside. An answer has none outside. The value of
#' `otherwise` has its share among the answers of the rows known to be inside. An
#' empty cell counts only where rows outside are nearly always or never recorded, by a
#' logit on the complete columns, and only as far as a missing filter does not itself
#' empty it. These likelihoods are fixed before the run.
#'
#' The method's draw is kept with the chance of its weight. If it is not, one of 32
#' further draws is taken by weight, and if none will do, one of the three nearest
#' observed values that will. Columns that bounds use are restricted in the same way.
#'
#' @references Rubin DB (1987). *Multiple Imputation for Nonresponse in
#'   Surveys*. Wiley.
#'
#'   Goldstein H, Carpenter J, Kenward MG, Levin KA (2009). Multilevel models with
#'   multivariate mixed response types. *Statistical Modelling* 9, 173-197.
#'
#'   Newton MA, Raftery AE (1994). Approximate Bayesian inference with the
#'   weighted likelihood bootstrap. *Journal of the Royal Statistical Society B*
#'   56, 3-48.
#'
#'   Robert CP (1995). Simulation of truncated normal variables. *Statistics and
#'   Computing* 5, 121-125.
#'
#'   Rubin DB, Schenker N (1986). Multiple imputation for interval estimation from
#'   simple random samples with ignorable nonresponse. *Journal of the American
#'   Statistical Association* 81, 366-374.
#' @name lacuna-methods
NULL
