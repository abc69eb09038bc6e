"""scikit-learn estimators on Outfold's trees."""
