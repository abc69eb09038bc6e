# Usage: Rscript rpart_pool.R TRAIN.csv TEST.csv N_TREES. Prints CPU seconds to grow and prune, and test error.
library(rpart)
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[1], stringsAsFactors = TRUE)
test <- read.csv(arguments[2], stringsAsFactors = TRUE)
set.seed(0)

pruned_tree <- function(number) {
  drawn <- sample.int(nrow(train), replace = TRUE)
  # Copies of a row share a fold. Competing and surrogate splits are off, since Outfold finds none.
  folds <- sample(rep_len(1:10, nrow(train)))[drawn]
  control <- rpart.control(cp = 0, minsplit = 2, minbucket = 1, xval = folds, maxcompete = 0, maxsurrogate = 0)
  tree <- rpart(class ~ ., train[drawn, ], method = "class", control = control)
  table <- tree$cptable
  lowest <- which.min(table[, "xerror"])
  chosen <- which(table[, "xerror"] <= table[lowest, "xerror"] + table[lowest, "xstd"])[1]
  prune(tree, cp = table[chosen, "CP"])
}

spent <- system.time(pool <- lapply(seq_len(as.integer(arguments[3])), pruned_tree))
votes <- sapply(pool, function(tree) as.integer(predict(tree, test, type = "class")))
winners <- apply(votes, 1, function(row) which.max(tabulate(row)))
cat(spent[["user.self"]] + spent[["sys.self"]], mean(winners != as.integer(test$class)), "\n")
