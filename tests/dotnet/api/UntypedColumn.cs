using System.Collections;
using System.Data.Common;
using System.Globalization;

/// <summary>A query of one column whose cells each have their own type, and are converted when read, as in SQLite.</summary>
internal sealed class UntypedColumn(params object[] cells) : DbDataReader
{
    private int row = -1;

    public override int FieldCount => 1;
    public override int Depth => 0;
    public override bool HasRows => true;
    public override bool IsClosed => false;
    public override int RecordsAffected => -1;
    public override object this[int ordinal] => cells[row];
    public override object this[string name] => cells[row];

    public override bool Read() => ++row < cells.Length;
    public override bool NextResult() => false;
    public override string GetName(int ordinal) => "Price";
    public override int GetOrdinal(string name) => 0;
    public override bool IsDBNull(int ordinal) => cells[row] is DBNull;
    public override Type GetFieldType(int ordinal) => cells[row].GetType();
    public override object GetValue(int ordinal) => cells[row];
    public override T GetFieldValue<T>(int ordinal) => (T)Convert.ChangeType(cells[row], typeof(T), CultureInfo.InvariantCulture);
    public override bool GetBoolean(int ordinal) => GetFieldValue<bool>(ordinal);
    public override byte GetByte(int ordinal) => GetFieldValue<byte>(ordinal);
    public override char GetChar(int ordinal) => GetFieldValue<char>(ordinal);
    public override string GetDataTypeName(int ordinal) => GetFieldValue<string>(ordinal);
    public override DateTime GetDateTime(int ordinal) => GetFieldValue<DateTime>(ordinal);
    public override decimal GetDecimal(int ordinal) => GetFieldValue<decimal>(ordinal);
    public override double GetDouble(int ordinal) => GetFieldValue<double>(ordinal);
    public override float GetFloat(int ordinal) => GetFieldValue<float>(ordinal);
    public override Guid GetGuid(int ordinal) => GetFieldValue<Guid>(ordinal);
    public override short GetInt16(int ordinal) => GetFieldValue<short>(ordinal);
    public override int GetInt32(int ordinal) => GetFieldValue<int>(ordinal);
    public override long GetInt64(int ordinal) => GetFieldValue<long>(ordinal);
    public override string GetString(int ordinal) => GetFieldValue<string>(ordinal);
    public override int GetValues(object[] values) => throw new NotSupportedException();
    public override IEnumerator GetEnumerator() => new DbEnumerator(this);
    public override long GetBytes(int ordinal, long dataOffset, byte[]? buffer, int bufferOffset, int length) => throw new NotSupportedException();
    public override long GetChars(int ordinal, long dataOffset, char[]? buffer, int bufferOffset, int length) => throw new NotSupportedException();
}
