namespace KerasCompat;

/// <summary>
/// One image as float32 from 0 to 255, of shape (height, width, channels), exactly as
/// <see cref="Dataset.FromImageFolder"/> gives it. <c>imageSize</c> is the (height, width) to resize to, and
/// <c>colorMode</c> is "rgb", which is the default, "rgba" or "grayscale".
/// </summary>
public static class Images
{
    /// <summary>A JPEG, PNG, BMP, GIF, WebP, TIFF or PPM file, turned upright as its EXIF data says.</summary>
    /// <param name="path">The file.</param>
    /// <param name="imageSize">The (height, width) to resize to.</param>
    /// <param name="colorMode">The channels of the result: <c>"rgb"</c>, <c>"rgba"</c> or <c>"grayscale"</c>.</param>
    /// <returns>The pixels, of shape (height, width, channels).</returns>
    /// <exception cref="ArgumentException">It is not an image that can be read, or an option is not valid.</exception>
    /// <exception cref="FileNotFoundException">There is no such file.</exception>
    public static NDArray Read(string path, Ints? imageSize = null, string? colorMode = null) =>
        Py.CallUnrecorded<NDArray>("kc.data.read_image", [Arguments.Required(path)], ("image_size", imageSize), ("color_mode", colorMode));

    /// <summary>The bytes of such a file.</summary>
    /// <param name="encoded">The file's bytes.</param>
    /// <param name="imageSize">The (height, width) to resize to.</param>
    /// <param name="colorMode">The channels of the result: <c>"rgb"</c>, <c>"rgba"</c> or <c>"grayscale"</c>.</param>
    /// <returns>The pixels, of shape (height, width, channels).</returns>
    /// <exception cref="ArgumentException">It is not an image that can be read, or an option is not valid.</exception>
    public static NDArray Decode(ReadOnlySpan<byte> encoded, Ints? imageSize = null, string? colorMode = null) =>
        Py.CallUnrecorded<NDArray>("data.decode_image", [Bytes(encoded)], ("image_size", imageSize), ("color_mode", colorMode));

    /// <summary>A bitmap's memory, top row first.</summary>
    /// <param name="pixels">One byte for each channel of each pixel.</param>
    /// <param name="height">The number of rows.</param>
    /// <param name="width">The number of pixels in a row.</param>
    /// <param name="pixelFormat">The order of a pixel's bytes: "rgb", "bgr", "rgba", "bgra", "argb", "abgr" or "gray".</param>
    /// <param name="stride">The bytes from the start of one row to the next, if rows are padded.</param>
    /// <param name="imageSize">The (height, width) to resize to.</param>
    /// <param name="colorMode">The channels of the result.</param>
    /// <returns>The pixels, of shape (height, width, channels).</returns>
    /// <exception cref="ArgumentException">The bytes do not fit the size and format, or an option is not valid.</exception>
    public static NDArray FromPixels(
        ReadOnlySpan<byte> pixels, int height, int width, string pixelFormat = "rgb", int? stride = null, Ints? imageSize = null, string? colorMode = null) =>
        Py.CallUnrecorded<NDArray>(
            "kc.data.image_from_pixels",
            [Bytes(pixels), height, width, Arguments.Required(pixelFormat)],
            ("stride", stride),
            ("image_size", imageSize),
            ("color_mode", colorMode));

    private static Borrowed Bytes(ReadOnlySpan<byte> bytes) => new(NDArray.From(bytes, bytes.Length));
}
