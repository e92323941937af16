using System.Diagnostics.CodeAnalysis;
using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>An OrtStatus that reports an error.</summary>
[SuppressMessage("Design", "CA1064", Justification = "The engine turns it into one of the public exceptions.")]
internal sealed partial class OnnxException(int code, string message) : Exception(message)
{
    // OrtErrorCode. Kernels use all three for a value or a shape that they refuse.
    private const int Fail = 1, InvalidArgument = 2, RuntimeException = 6;

    public bool LacksMemory => OutOfMemory().IsMatch(Message);

    public bool BlamesArguments => code is Fail or InvalidArgument or RuntimeException;

    /// <summary>The message, without the places in the library's source that it cites.</summary>
    public string Cause => Noise().Replace(Message, "").ReplaceLineEndings(" ").Trim().TrimEnd('.');

    [GeneratedRegex("Failed to allocate memory|bad.alloc")]
    private static partial Regex OutOfMemory();

    [GeneratedRegex(
        "Non-zero status code returned while running |Status Message: |Load model from .*? failed:"
        + @"|\S+\.(cc|h):\d+ ([\w:<>*& ]*?onnxruntime::.*?\)( const)?( \[with .*?\])?|\w+) ")]
    private static partial Regex Noise();
}
