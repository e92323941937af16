namespace KerasCompat;

/// <summary>Dates as microseconds since 1970, and times since midnight. One with a time zone becomes UTC; one without stays as written.</summary>
internal static class Moments
{
    private const long Epoch = 719_162 * TimeSpan.MicrosecondsPerDay;

    public static long Of(DateTime date) => Since1970(date.Kind == DateTimeKind.Local ? date.ToUniversalTime().Ticks : date.Ticks);

    public static long Of(DateTimeOffset date) => Since1970(date.UtcTicks);

    public static long Of(DateOnly date) => (date.DayNumber * TimeSpan.MicrosecondsPerDay) - Epoch;

    public static long Of(TimeOnly time) => time.Ticks / TimeSpan.TicksPerMicrosecond;

    private static long Since1970(long ticks) => (ticks / TimeSpan.TicksPerMicrosecond) - Epoch;
}
