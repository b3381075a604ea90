"""What `classify` and `finetune` share: the sentence classification tasks, and their scores."""
