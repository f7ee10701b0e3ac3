import pytest

from heeler.errors import HeelerError
from heeler.presets import preset
from heeler.types.box import Box
from heeler.types.estimate import LOST, Estimate, State
from heeler.types.frame import Frame
from heeler_robot.config import Config, load_config, with_dictionary
from heeler_robot.files.outputs import check_outputs
from heeler_robot.files.track_csv import TrackCsv
from support.footage import shade


def config(tmp_path, content, named=None):
    (path := tmp_path / "heeler.toml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return load_config(path, named)


def test_config_overrides_only_the_parts_of_its_preset_that_it_names(tmp_path):
    text = 'preset = "thesis-rgb"\n[tracker.motion]\nsize_px = 9\n'
    for named, base in [(None, preset("thesis-rgb")), ("memory", preset("memory"))]:
        motion = base.motion.model_copy(update={"size_px": 9})
        assert config(tmp_path, text, named) == Config(tracker=base.model_copy(update={"motion": motion}))


def test_config_reads_the_same_however_it_was_typed(tmp_path):
    clean = config(tmp_path, '[tracker]\nrule = "weighted-mean"\n[link]\nmax_rate_hz = 5\n')
    typed = '\ufeff[Tracker]\r\n\r\n  RULE="Weighted_Mean " # mine\r\n[ LINK ]\r\nMax-Rate-Hz = "5"'
    assert config(tmp_path, typed) == clean != Config()


def test_config_takes_no_break_spaces_and_a_quoted_number_among_choices(tmp_path):
    pasted = config(tmp_path, 'dictionary\xa0=\xa0"a\xa0b.npz"\n[camera]\n\xa0\xa0rotate =\xa0"90"')
    assert (pasted.camera.rotate, pasted.dictionary.name) == (90, "a\xa0b.npz")


def test_dictionary_option_brings_its_cue(tmp_path):
    for name in ("default", "dictionary"):
        cues = with_dictionary(load_config(preset=name), tmp_path / "heads.npz").tracker.cues
        assert [cue.kind for cue in cues].count("dictionary") == 1


def test_dictionary_is_found_beside_the_config(tmp_path):
    assert config(tmp_path, 'dictionary = "heads.npz"').dictionary == tmp_path / "heads.npz"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[tracker]\npartcles = 5", "unknown key 'tracker.partcles'. Did you mean 'tracker.particles'"),
        ("particles = 5", "Did you mean 'tracker.particles'"),
        ("[saftey]", "Did you mean 'safety'"),
        ('[[tracker.cues]]\nkind = "rgb"\nsigam = 1', "Did you mean 'tracker.cues.sigma'"),
        ('[tracker]\npreset = "memory"', "above the first section"),
        ("[tracker]\nparticles = 0", "tracker.particles: should be greater than or equal to 1, but is 0"),
        ("[tracker]\nparticles = true", "cannot be true or false"),
        ("[link]\nmax_rate_hz = nan", "link.max_rate_hz: should be a finite number"),
        ("[link]\nmax_rate_hz = 2,5\n", "line 2.*max_rate_hz = 2,5"),
        ("[link]\nmax_rate_hz = 2\nMAX_RATE_HZ = 3", "twice"),
        ('preset = "thesis"', "no preset 'thesis'"),
        ("[link]".encode("utf-16"), "UTF-8"),
    ],
)
def test_faulty_config_names_its_cause(tmp_path, content, cause):
    with pytest.raises(HeelerError, match=cause):
        config(tmp_path, content)


def test_track_file_has_a_row_for_every_frame_even_while_it_is_open(tmp_path):
    with TrackCsv(tmp_path / "track.csv") as track:
        track.write(Frame(0, 50.0, shade(0)), Estimate(State.TRACKING, Box(1, 2, 3, 4), 0.9))
        track.write(Frame(2, 50.2, shade(2)), LOST)
        assert (tmp_path / "track.csv").read_text().splitlines() == [
            "frame,time_s,state,x,y,w,h,confidence",
            "0,0.0000,tracking,1.00,2.00,3.00,4.00,0.900",
            "1,0.1000,coasting,1.00,2.00,3.00,4.00,0.900",
            "2,0.2000,lost,,,,,0.000",
        ]


def test_output_never_overwrites_an_input_under_any_name(tmp_path):
    (folder := tmp_path / "sequence").mkdir()
    (video := folder / "video.mp4").write_text("video")
    (tmp_path / "soft.csv").symlink_to(video)
    (tmp_path / "hard.csv").hardlink_to(video)
    for output in (folder / "../sequence/video.mp4", tmp_path / "soft.csv", tmp_path / "hard.csv"):
        for source in (video, folder):
            with pytest.raises(HeelerError, match="would overwrite"):
                check_outputs([output], [source])
    with pytest.raises(HeelerError, match="two outputs"):
        check_outputs([tmp_path / "a.mp4", tmp_path / "a.mp4"], [video])
    check_outputs([folder / "new/track.csv", None], [folder, "0", None])
    assert (folder / "new").is_dir()
