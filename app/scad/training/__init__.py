"""`scad finetune`: a labelled file and a base encoder -> a classifier."""
