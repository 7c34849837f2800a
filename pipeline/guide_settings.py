"""Which models make the guide maps."""

from dataclasses import dataclass, field, fields

from ..errors import UsageError

DINO = "vit_small_patch16_224.dino"


@dataclass(frozen=True, kw_only=True)
class GuideSettings:
    """A `location` field says where a file is, not what it is, so it may change when a job resumes."""

    guides: str = field(
        default="open",
        metadata={
            "choices": ("open", "paper"),
            "help": "open: permissively licensed models; paper: BiSeNet and DSINE, for non-commercial use",
        },
    )
    attention_model: str = field(
        default=DINO,
        metadata={"help": "a vision transformer: a timm name, or a transformers name or folder"},
    )
    attention_query: str = field(
        default="center",
        metadata={
            "choices": ("center", "class"),
            "help": "whose attention weights the strokes: the centre patch's or the class token's",
        },
    )
    normals_model: str | None = field(
        default=None,
        metadata={"help": "derive normals from this transformers depth model, a name or a folder"},
    )
    bisenet_weights: str | None = field(
        default=None,
        metadata={"location": True, "help": "BiSeNet's 79999_iter.pth, instead of downloading it"},
    )
    dsine_weights: str | None = field(
        default=None,
        metadata={"location": True, "help": "DSINE's dsine.pt, instead of downloading it"},
    )
    dsine_code: str | None = field(
        default=None,
        metadata={"location": True, "help": "a checkout of DSINE's code, instead of downloading it"},
    )

    def __post_init__(self) -> None:
        for setting in fields(GuideSettings):
            value, choices = getattr(self, setting.name), setting.metadata.get("choices")
            flag = "--" + setting.name.replace("_", "-")
            if choices and value not in choices:
                raise UsageError(f"{flag} must be one of {', '.join(choices)}, not {value!r}")
            if value is not setting.default and not (isinstance(value, str) and value.strip()):
                raise UsageError(f"{flag} needs a name, not {value!r}")
            if setting.metadata.get("location") and value and self.guides != "paper":
                raise UsageError(f"{flag} applies only with --guides paper")
