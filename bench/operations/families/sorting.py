from operations.torch_side import Forms

FORMS: Forms = {
    "top_5": lambda x: x.topk(5),
    "top_50": lambda x: x.topk(50),
    "top_2000": lambda x: x.topk(2000),
    "sort": lambda x: x.sort().values,
    "argsort": lambda x: x.argsort(stable=True),
    "argsort_columns": lambda x: x.argsort(dim=0, descending=True, stable=True),
}
