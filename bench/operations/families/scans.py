from operations.torch_side import Forms

FORMS: Forms = {
    "cumsum_last": lambda x: x.cumsum(-1),
    "cumsum_first": lambda x: x.cumsum(0),
    "cumprod_last": lambda x: x.cumprod(-1),
    "cumprod_first": lambda x: x.cumprod(0),
}
