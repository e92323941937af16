namespace KerasCompat;

public static partial class Utils
{
    /// <summary>Seeds Keras, TensorFlow, NumPy and Python, on every thread, so that a run can be repeated.</summary>
    /// <param name="seed">Any number from 0 up.</param>
    public static void SetRandomSeed(int seed) => Py.ChangeSettings("runtime.settings.set_random_seed", seed);

    /// <summary>Resets Keras's settings, and the counters behind automatic layer names, on every thread.</summary>
    /// <param name="freeMemory">Whether to run Python's collector too.</param>
    public static void ClearSession(bool freeMemory = true) => Py.ChangeSettings("kc.utils.clear_session", freeMemory);

    /// <summary>Writes an image of shape (height, width) or (height, width, channels). It needs Pillow.</summary>
    /// <param name="path">The file, whose extension gives the format.</param>
    /// <param name="image">The pixels.</param>
    /// <param name="scale">Whether to stretch the values to run from 0 to 255.</param>
    /// <exception cref="ArgumentException">The array is not an image, or the extension is not a known format.</exception>
    /// <exception cref="IOException">The file cannot be written.</exception>
    public static void SaveImage(string path, NDArray image, bool scale = true) =>
        Py.Call("pictures.save_image", Arguments.Required(path), Arguments.Required(image), scale);
}
