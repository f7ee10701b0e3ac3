"""The standard ROS 2 messages that Heeler uses. Only the order and types of the fields are on the wire."""

from dataclasses import dataclass, field
from typing import Self

from cyclonedds.idl import IdlStruct, make_idl_struct
from cyclonedds.idl.types import array, float32, float64, int32, sequence, uint8, uint32


@dataclass
class Time(IdlStruct, typename="builtin_interfaces::msg::dds_::Time_"):
    """A moment on the sender's clock."""

    sec: int32 = 0
    nanosec: uint32 = 0

    @classmethod
    def at(cls, seconds: float) -> Self:
        return cls(int(seconds // 1), int(seconds % 1 * 1e9))

    @property
    def seconds(self) -> float:
        return self.sec + self.nanosec / 1e9


@dataclass
class MessageHeader(IdlStruct, typename="std_msgs::msg::dds_::Header_"):
    """When a message was measured, and in which frame."""

    stamp: Time = field(default_factory=Time)
    frame_id: str = ""


@dataclass
class Vector3(IdlStruct, typename="geometry_msgs::msg::dds_::Vector3_"):
    """Also stands for a Point, which is laid out the same."""

    x: float64 = 0.0
    y: float64 = 0.0
    z: float64 = 0.0


@dataclass
class Quaternion(IdlStruct, typename="geometry_msgs::msg::dds_::Quaternion_"):
    """A rotation."""

    x: float64 = 0.0
    y: float64 = 0.0
    z: float64 = 0.0
    w: float64 = 1.0


@dataclass
class TransformMessage(IdlStruct, typename="geometry_msgs::msg::dds_::Transform_"):
    """Also stands for a Pose, which is laid out the same."""

    translation: Vector3 = field(default_factory=Vector3)
    rotation: Quaternion = field(default_factory=Quaternion)


@dataclass
class Twist(IdlStruct, typename="geometry_msgs::msg::dds_::Twist_"):
    """A velocity, in m/s and rad/s."""

    linear: Vector3 = field(default_factory=Vector3)
    angular: Vector3 = field(default_factory=Vector3)


@dataclass
class TwistStamped(IdlStruct, typename="geometry_msgs::msg::dds_::TwistStamped_"):
    """A velocity with its time, which the robot may refuse if that is old."""

    header: MessageHeader
    twist: Twist


@dataclass
class PoseStamped(IdlStruct, typename="geometry_msgs::msg::dds_::PoseStamped_"):
    """A pose with its time and frame."""

    header: MessageHeader
    pose: TransformMessage


@dataclass
class OdometryMessage(IdlStruct, typename="nav_msgs::msg::dds_::Odometry_"):
    """The base's pose by odometry, and its velocity in its own frame."""

    header: MessageHeader
    child_frame_id: str
    pose: TransformMessage
    pose_covariance: array[float64, 36]
    twist: Twist
    twist_covariance: array[float64, 36]


@dataclass
class LaserScan(IdlStruct, typename="sensor_msgs::msg::dds_::LaserScan_"):
    """One sweep of a laser, stamped at its first beam."""

    header: MessageHeader
    angle_min: float32
    angle_max: float32
    angle_increment: float32
    time_increment: float32
    scan_time: float32
    range_min: float32
    range_max: float32
    ranges: sequence[float32]
    intensities: sequence[float32]


@dataclass
class BatteryState(IdlStruct, typename="sensor_msgs::msg::dds_::BatteryState_"):
    """Only the voltage is used."""

    header: MessageHeader
    voltage: float32
    temperature_to_percentage: array[float32, 6]
    status_health_technology: array[uint8, 3]
    present: bool
    cell_voltage: sequence[float32]
    cell_temperature: sequence[float32]
    location: str
    serial_number: str


@dataclass
class RawImage(IdlStruct, typename="sensor_msgs::msg::dds_::Image_"):
    """Rows of pixels, each `step` bytes long."""

    header: MessageHeader
    height: uint32
    width: uint32
    encoding: str
    is_bigendian: uint8
    step: uint32
    data: bytes


@dataclass
class CompressedImage(IdlStruct, typename="sensor_msgs::msg::dds_::CompressedImage_"):
    """A JPEG or PNG file."""

    header: MessageHeader
    format: str
    data: bytes


@dataclass
class CameraInfo(IdlStruct, typename="sensor_msgs::msg::dds_::CameraInfo_"):
    """A camera's calibration: distortion `d`, intrinsics `k`, and `p` for its rectified images."""

    header: MessageHeader
    height: uint32
    width: uint32
    distortion_model: str
    d: sequence[float64]
    k: array[float64, 9]
    r: array[float64, 9]
    p: array[float64, 12]
    binning: array[uint32, 2]
    roi: array[uint32, 4]
    """Its left, top, height and width; all 0 for the whole image."""
    do_rectify: bool


@dataclass
class TransformStamped(IdlStruct, typename="geometry_msgs::msg::dds_::TransformStamped_"):
    """Where the child frame is in the header's frame."""

    header: MessageHeader
    child_frame_id: str
    transform: TransformMessage


@dataclass
class TFMessage(IdlStruct, typename="tf2_msgs::msg::dds_::TFMessage_"):
    """What travels on `tf` and `tf_static`."""

    transforms: sequence[TransformStamped]


@dataclass
class KeyValue(IdlStruct, typename="diagnostic_msgs::msg::dds_::KeyValue_"):
    """One line of a diagnostic status."""

    name: str
    value: str


@dataclass
class DiagnosticStatus(IdlStruct, typename="diagnostic_msgs::msg::dds_::DiagnosticStatus_"):
    """The state of one part: level 0 is OK, 1 a warning and 2 an error."""

    level: uint8
    name: str
    message: str
    hardware_id: str
    values: sequence[KeyValue]


@dataclass
class DiagnosticArray(IdlStruct, typename="diagnostic_msgs::msg::dds_::DiagnosticArray_"):
    """What travels on `/diagnostics`."""

    header: MessageHeader
    status: sequence[DiagnosticStatus]


def _describe_bytes(kind: type[IdlStruct]) -> None:
    """The binding reads a `bytes` field at once, but cannot describe it to DDS. It can describe a sequence
    of octets, which is the same on the wire, but makes a Python int of each."""
    twin = make_idl_struct(
        kind.__name__, kind.__idl_typename__, kind.__annotations__ | {"data": sequence[uint8]}
    )
    twin.__idl__.fill_type_data()
    kind.__idl__._xt_data, kind.__idl__._xt_bytedata = twin.__idl__._xt_data, twin.__idl__._xt_bytedata


_describe_bytes(RawImage)
_describe_bytes(CompressedImage)

TYPE_HASHES: dict[type[IdlStruct], str] = {
    Twist: "9c45bf16fe0983d80e3cfe750d6835843d265a9a6c46bd2e609fcddde6fb8d2a",
    TwistStamped: "5f0fcd4f81d5d06ad9b4c4c63e3ea51b82d6ae4d0558f1d475229b1121db6f64",
    PoseStamped: "10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8",
    OdometryMessage: "3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0",
    LaserScan: "64c191398013af96509d518dac71d5164f9382553fce5c1f8cca5be7924bd828",
    BatteryState: "4bee5dfce981c98faa6828b868307a0a73f992ed0789f374ee96c8f840e69741",
    RawImage: "d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47",
    CompressedImage: "15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a",
    CameraInfo: "b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275",
    TFMessage: "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    DiagnosticArray: "5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e",
}
"""RIHS01, the same in Jazzy and Kilted. ROS's nodes warn of an endpoint that announces none."""
