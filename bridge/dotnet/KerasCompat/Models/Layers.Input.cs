namespace KerasCompat;

// In the manifest, batchSize is not Input's second parameter, so Input(5, 4) can mean only a shape.
public static partial class Layers
{
    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    /// <param name="first">The length of the first axis after the batch's.</param>
    /// <param name="second">The length of the second.</param>
    /// <param name="dtype">The type of the elements. Default: float32.</param>
    /// <param name="name">The input's name. Default: one is made up.</param>
    /// <returns>The placeholder, to apply layers to.</returns>
    public static Tensor Input(int first, int second, DType? dtype = null, string? name = null) =>
        Input((first, second), dtype, name);

    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    /// <param name="first">The length of the first axis after the batch's.</param>
    /// <param name="second">The length of the second.</param>
    /// <param name="third">The length of the third.</param>
    /// <param name="dtype">The type of the elements. Default: float32.</param>
    /// <param name="name">The input's name. Default: one is made up.</param>
    /// <returns>The placeholder, to apply layers to.</returns>
    public static Tensor Input(int first, int second, int third, DType? dtype = null, string? name = null) =>
        Input((first, second, third), dtype, name);

    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    /// <param name="first">The length of the first axis after the batch's.</param>
    /// <param name="second">The length of the second.</param>
    /// <param name="third">The length of the third.</param>
    /// <param name="fourth">The length of the fourth.</param>
    /// <param name="dtype">The type of the elements. Default: float32.</param>
    /// <param name="name">The input's name. Default: one is made up.</param>
    /// <returns>The placeholder, to apply layers to.</returns>
    public static Tensor Input(int first, int second, int third, int fourth, DType? dtype = null, string? name = null) =>
        Input((first, second, third, fourth), dtype, name);

    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    /// <param name="first">The length of the first axis after the batch's.</param>
    /// <param name="second">The length of the second.</param>
    /// <param name="third">The length of the third.</param>
    /// <param name="fourth">The length of the fourth.</param>
    /// <param name="fifth">The length of the fifth.</param>
    /// <param name="dtype">The type of the elements. Default: float32.</param>
    /// <param name="name">The input's name. Default: one is made up.</param>
    /// <returns>The placeholder, to apply layers to.</returns>
    public static Tensor Input(int first, int second, int third, int fourth, int fifth, DType? dtype = null, string? name = null) =>
        Input((first, second, third, fourth, fifth), dtype, name);
}
