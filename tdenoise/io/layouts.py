"""How each renderer names and encodes its passes: the one table.

Names are shell patterns, best first, matched without regard to case against a layer, a part, or the end of a
separate file's name. The empty name is the layer of bare `R`, `G` and `B` channels.
"""

from dataclasses import dataclass, field

from tdenoise.io.convention import Convention

GUIDES = ("albedo", "normal", "depth", "motion", "forward_motion", "position")
"""What may be read beside the colour."""

Names = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """One renderer's habits."""

    name: str
    signature: Names = ()
    """Header attributes that give the renderer away."""
    color: Names = ("", "rgba", "rgb", "beauty", "color", "colour")
    raw: Names = ()
    """Where the noisy render is when the renderer has denoised `color` itself."""
    albedo: Names = ()
    normal: Names = ()
    depth: Names = ()
    motion: Names = ()
    forward_motion: Names = ()
    position: Names = ()
    light: Names = ()
    """Passes and light groups that hold a share of the radiance."""
    lobes: tuple[Names, ...] = ()
    """A colour pass, then the passes that become a share of the radiance when multiplied by it."""
    specular: Names = ("specular", "transmission")
    """The passes that hold the light which gloss and glass send."""
    vague: Names = ()
    """Names that mean something else elsewhere, and so are no sign of this renderer."""
    vectors: Convention = field(default_factory=Convention)
    """The expected convention. It is checked against the frames."""
    forward_in_zw: bool = False
    """Whether the motion layer's third and fourth channels hold the next frame's vectors, reversed."""
    advice: str = "render albedo, normal, depth and motion passes"
    """The render setting that gives all guides."""


PLAIN = Layout(
    "plain",
    albedo=("albedo",),
    normal=("normal", "N"),
    depth=("depth", "Z"),
    motion=("motion",),
    forward_motion=("forward_motion",),
    position=("position", "P"),
    light=(
        *("direct", "indirect", "diffuse", "glossy", "specular", "transmission", "subsurface", "sss", "volume"),
        *("emission", "environment", "background", "*_direct", "*_indirect", "light_*", "lightgroup*"),
    ),
)
"""Our own. Its names are also understood in every other layout."""

LAYOUTS = (
    PLAIN,
    Layout(
        "Cycles",
        signature=("BlenderMultiChannel", "cycles.*"),
        color=("Combined", "Image", "", "Noisy Image"),
        raw=("Noisy Image",),
        albedo=("Denoising Albedo", "Diffuse Color", "DiffCol"),
        normal=("Denoising Normal", "Normal"),
        depth=("Depth",),
        motion=("Vector",),
        light=("Combined_*", "Emit", "Env", "Volume Direct", "Volume Indirect", "VolumeDir", "VolumeInd"),
        lobes=(
            *((f"{x} Color", f"{x} Direct", f"{x} Indirect") for x in ("Diffuse", "Glossy", "Transmission")),
            *((f"{x}Col", f"{x}Dir", f"{x}Ind") for x in ("Diff", "Gloss", "Trans")),
        ),
        specular=tuple(f"{lobe}*{way}*" for lobe in ("Gloss", "Trans") for way in ("Dir", "Ind")),
        vectors=Convention(1, -1),
        forward_in_zw=True,
        advice="in View Layer > Passes > Data, turn on Z, Vector and Denoising Data; Vector needs motion blur off",
    ),
    Layout(
        "Mitsuba",
        signature=("generatedBy",),
        color=("", "image", "img"),
        albedo=("albedo", "alb"),
        normal=("sh_normal", "nn", "geo_normal"),
        depth=("*.T",),
        advice="wrap the integrator in `aov` with albedo:albedo, normal:sh_normal, depth:depth",
    ),
    Layout(
        "pbrt-v4",
        signature=("renderTimeSeconds",),
        albedo=("Albedo",),
        normal=("Ns", "N"),
        position=("P",),
        advice='use Film "gbuffer"',
    ),
    Layout(
        "Arnold",
        signature=("arnold/*",),
        albedo=("denoise_albedo", "diffuse_albedo"),
        normal=("N",),
        depth=("Z",),
        motion=("motionvector",),
        light=("coat", "sheen", "RGBA_*"),
        specular=("specular", "coat", "transmission"),
        position=("P",),
        vectors=Convention(-1, 1),
        advice="add the AOVs denoise_albedo, N, Z and motionvector",
    ),
    Layout(
        "RenderMan",
        color=("Ci", ""),
        normal=("normal", "Nn"),
        depth=("zfiltered", "z"),
        motion=("backward",),
        forward_motion=("forward",),
        advice="add the AOVs albedo, normal, zfiltered, backward and forward",
    ),
    Layout(
        "V-Ray",
        signature=("vrayInfo/*",),
        color=("", "RGB_color", "RGB color"),
        albedo=("diffuse", "diffuseFilter", "VRayDiffuseFilter"),
        normal=("bumpNormals", "normals", "worldNormals", "VRayNormals"),
        depth=("Z", "zDepth", "VRayZDepth"),
        motion=("velocity", "VRayVelocity"),
        light=("lighting", "GI", "reflect", "refract", "selfIllum", "caustics", "atmosphere", "*LightSelect*"),
        specular=("specular", "reflect", "refract"),
        vague=("diffuse",),
        vectors=Convention(-1, 1),
        advice="add the render elements Diffuse, Normals, Z-depth and Velocity, the last two unclamped",
    ),
    Layout(
        "Karma",
        signature=("husk:*",),
        color=("C", ""),
        normal=("N", "hitN"),
        motion=("motionvectors",),
        vectors=Convention(-1, 1),
        advice="add the render vars albedo, N, depth and motionvectors",
    ),
    Layout(
        "Redshift",
        signature=("rs/*", "redshift*"),
        albedo=("DiffuseFilter",),
        normal=("BumpNormals", "N"),
        depth=("Z",),
        motion=("MotionVectors",),
        light=("DiffuseLighting", "SpecularLighting", "GI", "Reflections", "Refractions", "Caustics", "Beauty_*"),
        specular=("SpecularLighting", "Reflections", "Refractions"),
        vectors=Convention(-1, 1),
        advice="add the AOVs Diffuse Filter, Normals, Depth and Motion Vectors, with raw vectors",
    ),
    Layout(
        "Unreal",
        signature=("unreal/*",),
        color=("FinalImage", "PathTracer", ""),
        albedo=("*BaseColor",),
        normal=("*WorldNormal",),
        depth=("*WorldDepth", "*SceneDepth"),
        motion=("*MotionVectors",),
        vectors=Convention(-1, 1, "uv", zero=0.5),
        advice="add the post-process materials for base colour, world normal, world depth and motion vectors",
    ),
    Layout(
        "Falcor",
        color=("color", "output", ""),
        albedo=("albedo", "diffuseOpacity"),
        normal=("normW", "guideNormalW"),
        depth=("linearZ",),
        motion=("mvec",),
        vectors=Convention(unit="uv"),
        advice="capture the outputs albedo, normW, linearZ and mvec",
    ),
    Layout("OptiX", motion=("flow",), vectors=Convention(-1, -1)),
)
